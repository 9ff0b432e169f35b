"""`kedge plan`, through a daemon and with --direct."""

import pytest

from manifests import PROJECT, TOPICS, reservation, retaining, subscription, topic
from programs import EXAMPLES

RESERVATION = f"projects/{PROJECT}/locations/us-central1/reservations/analytics"


@pytest.fixture
def direct(kedge):
    return ["--direct", *kedge.cloud_flags()]


def actions(plan):
    return {name: entry["action"] for name, entry in plan.items()}


def changes(entry):
    return [(change["path"], change["from"], change["to"]) for change in entry["changes"]]


def test_text_reads_as_a_diff_with_risks_and_changes_nothing(kedge, daemon, sandbox):
    text = kedge("plan", "-f", EXAMPLES / "pubsub.yaml", EXAMPLES / "reservation.yaml").out
    assert "+ create PubSubTopic orders\n" in text
    assert "+ spec.slotCapacity: 100" in text
    assert "! RISK: " in text
    assert f"> PUT https://pubsub.googleapis.com/v1/{TOPICS}orders\n" in text
    assert "Plan: 6 to create, 0 to update, 0 to delete, 0 unchanged" in text
    assert "\033" not in text
    assert sandbox.writes() == []
    assert daemon.conditions() == {}


def test_json_gives_the_request_that_an_apply_then_sends(kedge, daemon, sandbox):
    kedge.apply(reservation("analytics", 0))
    entry = kedge.plan(reservation("analytics", 50))["analytics"]
    assert {"kind", "namespace", "name", "action", "reason", "changes", "risks", "requests", "status"} <= set(entry)
    assert (entry["kind"], entry["namespace"], entry["action"]) == (
        "BigQueryReservationReservation",
        "default",
        "update",
    )
    assert changes(entry) == [("spec.slotCapacity", 0, 50)]
    assert entry["risks"]
    assert entry["status"]["externalRef"] == RESERVATION
    [request] = entry["requests"]
    assert request["url"] == f"https://bigqueryreservation.googleapis.com/v1/{RESERVATION}?updateMask=slotCapacity"

    kedge.apply(reservation("analytics", 50))
    sent = sandbox.writes()[-1]
    assert request == {"method": sent["method"], "url": f"https://{sent['host']}{sent['path']}", "body": sent["body"]}


def test_exit_code_is_3_only_while_there_are_changes(kedge, daemon, sandbox):
    file = kedge.file(retaining("orders", 600))
    kedge("plan", "-f", file, "--exit-code", status=3)
    kedge("apply", "-f", file, "--wait")
    assert "1 unchanged" in kedge("plan", "-f", file, "--exit-code").out
    sandbox.patch(TOPICS + "orders", {"messageRetentionDuration": "900s"})
    text = kedge("plan", "-f", file, "--exit-code", status=3).out
    assert '~ spec.messageRetentionDuration: "900s" -> "600s"   (drift)' in text


def test_a_blocked_plan_is_printed_and_exits_1(kedge, daemon, sandbox):
    sandbox.fault(path="/topics/hidden", status=403, count=-1)
    documents = [topic("hidden"), subscription("orphan", "nowhere"), topic("fine")]
    plan = kedge.plan(*documents, flags=["--exit-code"], status=1)
    assert actions(plan) == {"hidden": "blocked", "orphan": "blocked", "fine": "create"}
    assert "403" in plan["hidden"]["reason"]
    assert "nowhere" in plan["orphan"]["reason"]


def test_rebase_plans_no_clearing(kedge, daemon):
    kedge.apply(retaining("orders", 600))
    assert changes(kedge.plan(topic("orders"))["orders"]) == [("spec.messageRetentionDuration", "600s", None)]
    assert actions(kedge.plan(topic("orders"), flags=["--rebase"])) == {"orders": "none"}


def test_direct_only_reads(kedge, sandbox, direct):
    sandbox.put(TOPICS + "same", {"messageRetentionDuration": "600s"})
    sandbox.put(TOPICS + "other", {"messageRetentionDuration": "900s"})
    documents = [retaining(name, 600) for name in ["same", "other", "new"]]
    plan = kedge.plan(*documents, flags=[*direct, "--exit-code"], status=3)
    assert actions(plan) == {"same": "none", "other": "update", "new": "create"}
    assert sandbox.writes() == []
    assert not kedge.data_dir.exists()


def test_base_shows_what_was_removed(kedge, sandbox, direct):
    sandbox.put(TOPICS + "orders", {"messageRetentionDuration": "600s"})
    sandbox.put(TOPICS + "dropped", {})
    assert actions(kedge.plan(topic("orders"), flags=direct)) == {"orders": "none"}

    base = kedge.file(retaining("orders", 600), topic("dropped"))
    plan = kedge.plan(topic("orders"), flags=[*direct, "--base", base])
    assert actions(plan) == {"orders": "update", "dropped": "delete"}
    assert changes(plan["orders"]) == [("spec.messageRetentionDuration", "600s", None)]
    assert [request["method"] for request in plan["dropped"]["requests"]] == ["DELETE"]
    assert plan["dropped"]["risks"]


def test_a_rename_against_the_base_hands_the_resource_over(kedge, sandbox, direct):
    sandbox.put(TOPICS + "orders", {})
    flags = [*direct, "--exit-code", "--base", kedge.file(topic("orders"))]
    plan = kedge.plan(topic("renamed", resourceID="orders"), flags=flags)
    assert actions(plan) == {"orders": "none", "renamed": "none"}


def test_context_resolves_references_and_is_not_planned(kedge, sandbox, direct):
    sandbox.put(TOPICS + "live-orders", {})
    billing = subscription("billing", "orders")
    assert actions(kedge.plan(billing, flags=direct, status=1)) == {"billing": "blocked"}

    context = kedge.file(retaining("orders", 600, resourceID="live-orders"))
    plan = kedge.plan(billing, flags=[*direct, "--context", context])
    assert actions(plan) == {"billing": "create"}
    assert plan["billing"]["requests"][0]["body"]["topic"] == TOPICS + "live-orders"
