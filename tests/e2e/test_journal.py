"""The hash chain, retention, and exports."""

import base64
import json
import os

import pytest

from manifests import TOPICS, retaining, subscription, topic
from metrics import sample
from programs import EXAMPLES, wait_until

STACK = EXAMPLES / "stack"


def verified(kedge, **expected):
    return kedge("journal", "verify", "--data-dir", kedge.data_dir, "-o", "json", **expected).json


def export(kedge, *objects):
    return kedge("journal", "export", "--data-dir", kedge.data_dir, *objects).out


def lines_of(text, sort):
    return [line[sort] for line in map(json.loads, text.splitlines()) if sort in line]


def serve_with(kedge, config, *flags):
    return kedge.serve("--config", kedge.write("config.yaml", config), "--rate-limit", "off", *flags)


def await_checkpoint(daemon):
    """Until all but the last of the events so far are dropped."""
    head = sample(daemon, "kedge_journal_sequence")
    wait_until(lambda: sample(daemon, "kedge_journal_checkpoint_sequence") >= head - 1, "retention")


def test_the_chain_verifies_beside_a_daemon_and_grows(kedge, daemon):
    kedge.apply(topic("one"))
    before = verified(kedge)
    kedge.apply(topic("two"))
    after = verified(kedge)
    assert before["verified"] and after["verified"] and after["chained"]
    assert after["lastSeq"] > before["lastSeq"] and after["hash"] != before["hash"]
    links = {int(event["seq"]): event["chain"] for event in lines_of(export(kedge), "event")}
    assert base64.b64decode(links[before["lastSeq"]]).hex() == before["hash"]


def test_work_goes_on_over_a_checkpoint(kedge, sandbox):
    daemon = serve_with(kedge, "historyAge: 1ms")
    kedge("apply", "-f", STACK, "--wait")
    kedge.apply(retaining("orders", 600), topic("gone"))
    kedge("delete", "pubsubtopic", "gone", "--wait")
    await_checkpoint(daemon)
    daemon.stop()

    settled = len(sandbox.writes())
    daemon = kedge.serve("--rate-limit", "off")
    kedge("apply", "-f", STACK, "--wait")
    kedge.apply(retaining("orders", 700))
    assert [call["resource"] for call in sandbox.writes()[settled:] if call["applied"]] == [TOPICS + "orders"]
    events = kedge("history", "pubsubtopic", "orders", "-o", "json").json["events"]
    assert events[0]["type"] == "checkpoint"
    [apply] = [event for event in events if event["type"] == "apply"]
    assert apply["changes"] == [{"path": "spec.messageRetentionDuration", "from": "600s", "to": "700s"}]
    assert verified(kedge)["firstSeq"] > 100
    assert kedge.replay("--verify", "-o", "json").json["decisions"] > 0
    assert "retention has dropped" in kedge.replay("--until", "5", status=1).err
    kedge("backup", "--data-dir", kedge.data_dir, kedge.folder / "backup")
    file = kedge.write("all.jsonl", export(kedge))
    assert kedge("replay", "--file", file, "--verify", "-o", "json").json == kedge.replay("--verify", "-o", "json").json


def test_the_space_of_old_manifests_and_secrets_comes_back(kedge):
    def secret(value):
        return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"key": value}}

    def size():
        return sample(daemon, "kedge_journal_size_bytes")

    daemon = serve_with(kedge, "historyAge: 0")
    for _ in range(8):
        kedge.apply(secret(os.urandom(100_000).hex()), topic("big", annotations={"note": os.urandom(100_000).hex()}))
    kedge.apply(secret("small"), topic("big"))
    assert size() > 3_000_000
    daemon.stop()
    daemon = serve_with(kedge, "historyAge: 1ms")
    wait_until(lambda: size() < 400_000, "the space to come back")
    assert verified(kedge)["verified"]


def test_a_journal_past_its_size_loses_its_oldest_events_and_no_more(kedge):
    daemon = serve_with(kedge, "historyAge: 0")
    for _ in range(12):
        kedge.apply(topic("big", annotations={"note": os.urandom(100_000).hex()}))
    daemon.stop()
    # The age is far off, and only makes the rounds come sooner.
    daemon = serve_with(kedge, "{historyAge: 20s, historySize: 1500KiB}")
    daemon.await_log("retention dropped the events 1 to")
    wait_until(lambda: sample(daemon, "kedge_journal_size_bytes") < 1500 << 10, "the space to come back")
    assert 2 < len(kedge.history("pubsubtopic", "big", "apply")) < 12
    kedge.replay("--verify")


@pytest.mark.parametrize("config, complaint", [("historySize: 5GB", "512MiB or 8GiB"), ("historyAge: 90", "12h or 90d")])
def test_a_bound_needs_its_unit(kedge, config, complaint):
    assert complaint in kedge.refused_start("--config", kedge.write("config.yaml", config))


def test_an_export_is_free_of_secrets_and_each_part_verifies_alone(kedge):
    daemon = kedge.serve("--rate-limit", "off")
    kedge("apply", "-f", STACK, "--wait")
    objects = [(item["kind"], item["metadata"]["name"]) for item in kedge("get", "-o", "json").json["items"]]
    kedge("delete", "-f", STACK, "--wait", "--yes")
    whole = export(kedge)
    for secret in (b"example-database-password", b"example-payments-key"):
        assert secret.decode() not in whole and base64.b64encode(secret).decode().rstrip("=") not in whole
    assert "vault:" in whole

    for kind, name in objects:
        file = kedge.write("part.jsonl", export(kedge, kind, name))
        assert kedge("replay", "--file", file, "--verify", "-o", "json").json["decisions"] > 0, (kind, name)
        assert kedge("history", kind, name, "--file", file).out == kedge("history", kind, name).out
    keys = {event.get("key", "") for event in lines_of(export(kedge, "sqluser/default/shop"), "event")}
    assert {"SQLUser/default/shop", "SQLInstance/default/shop-db", "Secret/default/shop"} <= keys
    assert not any(key.startswith("Compute") for key in keys)
    daemon.stop()


def test_a_changed_decision_shows_in_an_export(kedge, daemon):
    kedge.apply(topic("one"), subscription("sub", "one"), topic("other"))
    file = kedge.write("part.jsonl", export(kedge, "pubsubsubscription", "sub"))
    assert "of PubSubSubscription sub," in kedge("replay", "--file", file, "--verify", name="kedge-planted", status=1).out


def test_a_damaged_export_is_refused_by_line(kedge, daemon):
    kedge.apply(topic("one"))
    text = export(kedge)
    lines = text.splitlines(keepends=True)
    body = next(number for number, line in enumerate(lines) if line.startswith('{"body"'))

    def replay(content, **expected):
        file = kedge.folder / "report.jsonl"
        file.write_bytes(content.encode())
        return kedge("replay", "--file", file, "--verify", **expected)

    assert replay("\ufeff" + text.replace("\n", "\r\n") + "\n").out == replay(text).out
    for content, complaint in [
        ("".join(lines[:-1]), f"report.jsonl:{len(lines) - 1}: the export is cut off"),
        (text[:-40], "not one whole JSON object"),
        ("".join(lines[1:]), "report.jsonl:1: it is not the output"),
        ("".join(lines[:body] + lines[body + 1 :]), f"report.jsonl:{body + 1}: no line before it has the body"),
        (text.replace("PubSubTopic\\", "PubSubTopics\\"), "does not match its hash"),
        ("".join(lines[:-2] + lines[-1:]), "not what this line counts"),
        (text.replace('"caller":"', '"caller":"not '), "event 2 does not match its hash"),
        (text.replace('"kedgeExport":1', '"kedgeExport":"1"'), "kedgeExport must be 1"),
        (lines[0] + '{"a":[' + "1," * 2_000_000 + "1]}", "report.jsonl:2: the line holds more than"),
        ("", "report.jsonl:1: the file is empty"),
    ]:
        assert complaint in replay(content, status=1).err
    assert "never heard of" in kedge("journal", "export", "--data-dir", kedge.data_dir, "pubsubtopic/b", status=1).err
