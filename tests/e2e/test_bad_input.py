"""One bad document refuses a whole apply, by file, line and field."""

import json

import pytest

from manifests import TOPICS, topic

GOOD_THEN_HEAD = """\
apiVersion: pubsub.cnrm.cloud.google.com/v1beta1
kind: PubSubTopic
metadata: {name: fine}
---
apiVersion: pubsub.cnrm.cloud.google.com/v1beta1
"""
SUBSCRIPTION = "kind: PubSubSubscription\nmetadata: {name: bad}\nspec:\n  topicRef: {name: fine}\n"

# The rest of the file from line 6, the line to blame, and words of the error.
CASES = {
    "field": (SUBSCRIPTION + "  ackDeadlineSecond: 20\n", 10, ["spec.ackDeadlineSecond:", "ackDeadlineSeconds"]),
    "type": (SUBSCRIPTION + "  ackDeadlineSeconds: soon\n", 10, ["spec.ackDeadlineSeconds"]),
    "duplicate key": (SUBSCRIPTION + "  topicRef: {name: other}\n", 10, ["topicRef"]),
    "kind": ("kind: PubSubTopik\nmetadata: {name: bad}\n", 6, ["PubSubTopik", "PubSubTopic"]),
    "duplicate object": ("kind: PubSubTopic\nmetadata: {name: fine}\n", 7, ["twice"]),
    "policy": (
        "kind: PubSubTopic\nmetadata:\n  name: bad\n  annotations:\n"
        "    cnrm.cloud.google.com/deletion-policy: abandn\n",
        10,
        ["deletion-policy", "abandon"],
    ),
    "syntax": ("kind: PubSubTopic\nmetadata: name: bad\n", 7, []),
}


@pytest.mark.parametrize("case", CASES)
def test_nothing_of_a_bad_apply_is_stored(kedge, daemon, sandbox, case):
    rest, line, words = CASES[case]
    kedge.write("bad.yaml", GOOD_THEN_HEAD + rest)
    for command in ["validate", "apply"]:
        said = kedge(command, "-f", kedge.file(topic("elsewhere")), "bad.yaml", status=1)
        for word in [f"bad.yaml:{line}:", *words]:
            assert word in said.err, command
        assert said.out == ""
    assert daemon.conditions() == {}
    assert sandbox.calls() == []


def test_a_plan_of_bad_input_names_the_line(kedge, daemon):
    kedge.write("bad.yaml", GOOD_THEN_HEAD + CASES["field"][0])
    for flags in [[], ["--direct", *kedge.cloud_flags()]]:
        assert "bad.yaml:10:" in kedge("plan", "-f", "bad.yaml", *flags, status=1).err


def test_an_edit_that_would_move_an_identity_refuses_the_whole_apply(kedge, daemon, sandbox):
    kedge.apply(topic("orders"))
    said = kedge.apply(topic("extra"), topic("orders", resourceID="elsewhere"), status=1).err
    assert TOPICS + "orders" in said
    assert list(daemon.conditions()) == ["orders"]
    assert list(sandbox.resources()) == [TOPICS + "orders"]


def test_the_forms_that_editors_and_tools_write(kedge, daemon, sandbox):
    text = GOOD_THEN_HEAD + "kind: PubSubTopic\nmetadata: {name: &n anchored, labels: {self: *n}}\n---\n---\n"
    kedge.write("forms/windows.yaml", "\ufeff" + text.replace("\n", "\r\n"))
    kedge.write("forms/list.json", json.dumps({"apiVersion": "v1", "kind": "List", "items": [topic("listed")]}))
    kedge("apply", "-f", "forms", "--wait")
    resources = sandbox.resources()
    assert sorted(resources) == [TOPICS + name for name in ["anchored", "fine", "listed"]]
    assert resources[TOPICS + "anchored"]["labels"] == {"self": "anchored"}
