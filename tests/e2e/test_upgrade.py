"""An upgrade to kedge-next, which gives each resource a label and each grant another (see plant.cmake)."""

import json

import pytest

from manifests import TOPICS, manifest, retaining, topic
from programs import wait_until
from released_data import ARCHIVES, move_in, unpack


def grant(name):
    spec = {"resourceRef": {"kind": "PubSubTopic", "name": "orders"}, "role": "roles/pubsub.viewer"}
    return manifest("iam.cnrm.cloud.google.com/v1beta1", "IAMPolicyMember", name, member=f"user:{name}@a.test", **spec)


def writes(sandbox):
    return [entry for entry in sandbox.writes() if ":getIamPolicy" not in entry["path"]]


def test_no_settled_resource_or_grant_is_written_before_resume(kedge, sandbox, daemon):
    settled = [topic("orders"), topic("audit"), grant("ann")]
    kedge.apply(*settled)
    daemon.stop()
    sent = len(writes(sandbox))
    replayed = kedge.replay("--verify", "-o", "json", name="kedge-next").json
    assert replayed["verified"] and replayed["otherVersions"]

    # No fresh read or restart lets the writes through, nor a change to a field that is not kedge's.
    for seconds in [700, 800]:
        sandbox.patch(TOPICS + "orders", {"messageRetentionDuration": f"{seconds}s"})
        daemon = kedge.serve(name="kedge-next")
        for name, document in zip(["orders", "audit", "ann"], settled):
            daemon.await_reason(name, "UpgradeHeld")
            assert "UpgradeHeld" in kedge.apply(document, status=1).err
        daemon.stop()
    daemon = kedge.serve(name="kedge-next")
    plan = kedge("plan", "-o", "json").json["resources"]
    assert [(entry["action"], len(entry["requests"])) for entry in plan] == [("update", 1)] * 3
    assert len(writes(sandbox)) == sent

    assert kedge("resume", "iampolicymember", "ann").out == "IAMPolicyMember ann resumed\n"
    daemon.await_reason("ann", "UpToDate")
    assert ["next@example.com" in str(write["body"]) for write in writes(sandbox)[sent:]] == [True]
    kedge.apply(retaining("audit", 600))
    assert "labels" not in sandbox.resources()[TOPICS + "orders"]
    assert kedge("resume").out == "PubSubTopic orders resumed\n"
    daemon.await_reason("orders", "UpToDate")
    assert sandbox.resources()[TOPICS + "orders"]["labels"] == {"kept-by": "next"}
    daemon.stop()
    kedge.replay("--verify", name="kedge-next")

    # To go back is a change of version too, and the earlier resume is spent.
    sent = len(writes(sandbox))
    daemon = kedge.serve()
    daemon.await_reason("ann", "UpgradeHeld")
    daemon.await_reason("orders", "UpgradeHeld")
    assert len(writes(sandbox)) == sent


def test_the_end_of_a_pause_does_not_allow_what_an_upgrade_during_it_wants(kedge, sandbox, daemon):
    kedge.apply(topic("orders"), grant("ann"))
    kedge("pause")
    daemon.stop()
    sent = len(writes(sandbox))
    daemon = kedge.serve(name="kedge-next")
    kedge("resume")
    daemon.await_reason("orders", "UpgradeHeld")
    daemon.await_reason("ann", "UpgradeHeld")
    assert len(writes(sandbox)) == sent


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_what_a_released_version_had_settled_is_held_too(kedge, sandbox, archive):
    released = unpack(archive, kedge.folder)
    move_in(released, kedge, sandbox)
    kedge.replay("--verify", name="kedge-next")
    items = json.loads((released / "objects.json").read_text())["items"]

    daemon = kedge.serve("--rate-limit", "off", project="demo", name="kedge-next")
    objects = [{"kind": item["kind"], **item["metadata"]} for item in items]

    def progress():
        return daemon.api("POST", "/kedge/v1/progress", {"objects": objects})[1]["objects"]

    wait_until(lambda: all(entry["progress"] != "working" for entry in progress()), "all to come to rest")
    held = {item["kind"] for item, entry in zip(items, progress()) if entry["reason"] == "UpgradeHeld"}
    assert {"PubSubTopic", "IAMPolicyMember", "SQLInstance"} <= held
    # That one's create had no answer, so it was not settled.
    assert [write for write in writes(sandbox) if "/unanswered" not in write["path"]] == []
