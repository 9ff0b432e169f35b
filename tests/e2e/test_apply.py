"""`kedge apply` and `kedge delete`."""

import json
import os
import pty
import subprocess

import pytest

from manifests import (
    COMMITMENTS,
    SUBSCRIPTIONS,
    TOPICS,
    commitment,
    in_project,
    manifest,
    retaining,
    subscription,
    topic,
)
from programs import PATIENCE_SECONDS, environment, program, wait_until


def test_results_go_to_standard_output_and_progress_to_standard_error(kedge, daemon):
    for seconds, result in [(600, "created"), (600, "unchanged"), (900, "configured")]:
        said = kedge.apply(retaining("orders", seconds))
        assert said.out == f"PubSubTopic orders {result}\n"
        assert said.err.endswith("1 of 1 ready\n")


def test_without_wait_it_returns_once_stored(kedge, daemon, sandbox):
    kedge("apply", "-f", "-", stdin=json.dumps(subscription("billing", "orders")))
    daemon.await_reason("billing", "DependencyNotFound")
    kedge("apply", "-f", "-", stdin=json.dumps(topic("orders")))
    daemon.await_reason("billing", "UpToDate")
    assert sandbox.resources()[SUBSCRIPTIONS + "billing"]["topic"] == TOPICS + "orders"


def test_wait_fails_on_a_lasting_error_without_waiting_for_the_rest(kedge, daemon, sandbox):
    sandbox.fault(method="PUT", path="/topics/refused", status=400, message="no such region", count=-1)
    sandbox.fault(path="/topics/stuck", status=503, count=-1)
    said = kedge.apply(topic("refused"), topic("stuck"), flags=["--timeout", "1h"], status=1).err
    assert "PubSubTopic refused: UpdateFailed" in said
    assert "no such region" in said
    assert "timed out" not in said


def test_wait_finds_a_lasting_error_far_behind_an_object_that_is_still_at_work(kedge, daemon, sandbox):
    sandbox.fault(method="PUT", path="/topics/refused", status=400, message="no such region", count=-1)
    sandbox.fault(path="/topics/stuck", status=503, count=-1)
    between = [topic(f"fine-{number}") for number in range(200)]
    said = kedge.apply(topic("stuck"), *between, topic("refused"), flags=["--timeout", "1h"], status=1).err
    assert "PubSubTopic refused: UpdateFailed" in said
    assert "timed out" not in said


def test_wait_outlasts_a_passing_error(kedge, daemon, sandbox):
    sandbox.fault(method="PUT", status=503)
    kedge.apply(topic("orders"))
    assert [write["status"] for write in sandbox.writes()] == [503, 200]


def test_after_a_timeout_the_daemon_goes_on(kedge, daemon, sandbox):
    sandbox.fault(status=503, count=-1)
    said = kedge.apply(topic("orders"), flags=["--timeout", "200ms"], status=1).err
    assert "timed out with 0 of 1 ready" in said
    sandbox.clear_faults()
    daemon.await_reason("orders", "UpToDate")


@pytest.mark.parametrize("flags, left", [([], None), (["--rebase"], "600s")])
def test_a_removed_field_is_cleared_unless_rebased(kedge, daemon, sandbox, flags, left):
    kedge.apply(retaining("orders", 600))
    kedge.apply(topic("orders"), flags=flags)
    assert sandbox.resources()[TOPICS + "orders"].get("messageRetentionDuration") == left


def test_where_the_project_comes_from(kedge, sandbox):
    kedge.serve(project=None)
    assert "--project" in kedge.apply(topic("lost"), status=1).err
    kedge.apply(
        manifest("v1", "Namespace", "shop", annotations=in_project("of-namespace")),
        topic("one", namespace="shop", annotations=in_project("of-object")),
        topic("two", namespace="shop"),
        topic("three"),
        flags=["-n", "plain-name"],
    )
    assert set(sandbox.resources()) == {
        "projects/of-object/topics/one",
        "projects/of-namespace/topics/two",
        "projects/plain-name/topics/three",
    }


def test_delete_by_file_goes_against_the_order_of_references(kedge, daemon, sandbox):
    file = kedge.file(topic("orders"), subscription("billing", "orders"))
    kedge("apply", "-f", file, "--wait")
    assert "2 of 2 gone" in kedge("delete", "-f", file, "--wait", "--yes").err
    deleted = [write["resource"] for write in sandbox.writes() if write["action"] == "delete"]
    assert deleted == [SUBSCRIPTIONS + "billing", TOPICS + "orders"]
    assert daemon.conditions() == {}


def test_delete_by_name(kedge, daemon, sandbox):
    kedge.apply(topic("orders", namespace="shop"))
    assert "not found" in kedge("delete", "pubsubtopic", "orders", status=1).err
    assert kedge("delete", "pubsubtopic", "orders", "-n", "shop").out == "PubSubTopic shop/orders deleting\n"
    wait_until(lambda: not daemon.conditions(), "the object to go")
    assert sandbox.resources() == {}


def test_abandon_leaves_the_resource_and_asks_nothing(kedge, daemon, sandbox):
    file = kedge.file(commitment("slots"))
    kedge("apply", "-f", file, "--wait")
    assert "abandoned" in kedge("delete", "-f", file, "--abandon", "--wait").out
    assert daemon.conditions() == {}
    assert [write["action"] for write in sandbox.writes()] == ["create"]


def end_term(sandbox):
    """Google keeps a commitment until then."""
    sandbox.patch(COMMITMENTS + "slots", {"commitmentEndTime": "2001-01-01T00:00:00Z"})


def test_a_purchase_is_deleted_only_with_yes(kedge, daemon, sandbox):
    file = kedge.file(commitment("slots"), topic("orders"))
    kedge("apply", "-f", file, "--wait")
    said = kedge("delete", "-f", file, stdin="yes\n", status=1).err
    assert "slots is a purchase" in said
    assert "--yes" in said
    assert [condition["reason"] for condition in daemon.conditions().values()] == ["UpToDate"] * 2
    end_term(sandbox)
    kedge("delete", "-f", file, "--yes", "--wait")
    assert sandbox.resources() == {}


@pytest.mark.parametrize("reply, status, left", [(b"no\n", 1, 1), (b"yes\n", 0, 0)])
def test_on_a_terminal_delete_asks(kedge, daemon, sandbox, reply, status, left):
    file = kedge.file(commitment("slots"))
    kedge("apply", "-f", file, "--wait")
    end_term(sandbox)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, reply)
    words = [program("kedge"), "delete", "-f", file, "--wait", "--socket", kedge.socket]
    done = subprocess.run(
        words, env=environment(kedge.folder), stdin=terminal, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == status, done.stderr
    assert "Type yes" in done.stderr
    assert len(sandbox.resources()) == left


def test_delete_wait_fails_on_a_lasting_error(kedge, daemon, sandbox):
    kedge.apply(topic("orders"))
    sandbox.fault(method="DELETE", status=400, message="it is under a lien", count=-1)
    said = kedge("delete", "pubsubtopic", "orders", "--wait", status=1).err
    assert "DeleteFailed" in said
    assert "it is under a lien" in said


def test_wait_looks_at_the_cloud_even_if_nothing_changed(kedge, daemon, sandbox):
    kedge.apply(topic("orders"))
    (name,) = sandbox.resources()
    sandbox.remove(name)
    kedge.apply(topic("orders"))
    assert list(sandbox.resources()) == [name]


def test_replaces_hands_a_resource_over_and_never_deletes_one(kedge, daemon, sandbox):
    kedge.apply(topic("orders"), topic("events"))
    renamed = topic("purchases", resourceID="orders")
    assert "--replaces" in kedge.apply(renamed, status=1).err
    assert "none replaces it" in kedge.apply(topic("other"), flags=["--replaces", "pubsubtopic/events"], status=1).err
    kedge.apply(renamed, flags=["--replaces", "pubsubtopic/orders"])
    assert sorted(daemon.conditions()) == ["events", "purchases"]
    assert [call["action"] for call in sandbox.writes()] == ["create", "create"]
