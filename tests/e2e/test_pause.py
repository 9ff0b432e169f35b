"""`kedge pause`, `resume` and `pauses`."""

import math
import signal

from manifests import TOPICS, retaining, topic
from metrics import sample
from programs import wait_until


def retention(sandbox, name):
    return sandbox.resources()[TOPICS + name].get("messageRetentionDuration")


def test_a_pause_holds_across_a_kill_and_is_told_of_everywhere(kedge, sandbox, daemon):
    kedge.apply(retaining("orders", 600), topic("other"))
    said = kedge("pause", "pubsubtopic", "orders", "--for", "2h", "--reason", "a migration").out.strip()
    [pause] = kedge("pauses", "-o", "json").json["pauses"]
    assert said == f'{pause["caller"]} paused PubSubTopic orders until {pause["until"]}: "a migration"'
    assert "uid" in pause["caller"] and said in daemon.log
    daemon.stop(signal.SIGKILL)
    daemon = kedge.serve()

    assert said in kedge.apply(retaining("orders", 700), retaining("other", 700)).err
    assert (retention(sandbox, "orders"), retention(sandbox, "other")) == ("600s", "700s")
    assert daemon.conditions()["orders"]["message"] == said
    assert said in kedge("get").err
    assert "a migration" in kedge("pauses").out
    assert [event["summary"] for event in kedge.history("pubsubtopic", "orders", "pause")] == [said]
    assert sample(daemon, "kedge_pauses", scope="object") == 1
    assert sample(daemon, "kedge_pause_until_timestamp_seconds", kind="PubSubTopic", reason="a migration") < math.inf
    planned = kedge.plan(retaining("orders", 700))["orders"]
    assert (planned["action"], planned["paused"]["summary"]) == ("update", said)
    assert said in kedge("plan", "-f", kedge.file(retaining("orders", 700))).out

    assert kedge("resume", "pubsubtopic", "orders").out == "PubSubTopic orders resumed\n"
    daemon.await_reason("orders", "UpToDate")
    assert retention(sandbox, "orders") == "700s"
    assert sample(daemon, "kedge_pause_until_timestamp_seconds") is None
    kedge.replay("--verify")


def test_resuming_inside_a_wider_pause_says_that_it_still_holds(kedge, sandbox, daemon):
    assert "no object yet" in kedge("pause", "-n", "shop").err
    kedge("pause")
    kedge.apply(topic("carts", namespace="shop"), topic("orders"))
    assert sandbox.writes() == []

    said = kedge("resume", "pubsubtopic", "carts", "-n", "shop")
    assert said.out == "" and "`kedge resume`" in said.err and "`kedge resume -n shop`" in said.err
    said = kedge("resume")
    assert said.out == "everything resumed\n" and "Still paused" in said.err
    daemon.await_reason("orders", "UpToDate")
    assert list(sandbox.resources()) == [TOPICS + "orders"]
    kedge("resume", "namespace", "shop")
    daemon.await_reason("carts", "UpToDate")
    assert "Nothing is paused" in kedge("pauses").err


def test_a_timed_pause_ends_by_itself_also_across_a_restart(kedge, daemon):
    kedge("pause", "--for", "1s")
    kedge("apply", "-f", kedge.file(topic("orders")))
    daemon.stop()
    daemon = kedge.serve()
    daemon.await_reason("orders", "UpToDate")
    assert kedge("pauses", "-o", "json").json == {"pauses": []}
    kedge.replay("--verify")


def test_pause_returns_once_the_writes_before_it_are_answered(kedge, sandbox, daemon):
    sandbox.fault(method="PUT", delayMs=700)
    kedge("apply", "-f", kedge.file(topic("orders")))
    wait_until(sandbox.writes, "the create")
    kedge("pause")
    assert len(kedge.history("pubsubtopic", "orders", "answer")) == 1


def test_no_write_follows_a_pause_in_the_middle_of_a_large_apply(kedge, sandbox):
    daemon = kedge.serve("--rate-limit", "off")
    topics = [topic(f"topic-{number}") for number in range(150)]
    sandbox.settings(latencyMs=100)
    assert daemon.api("POST", "/kedge/v1/apply", {"documents": topics})[0] == 200
    wait_until(sandbox.writes, "the first create")
    kedge("pause")
    sent = len(sandbox.writes())
    assert "0 of 150 ready, 150 paused" in kedge.apply(*topics).err
    assert len(sandbox.writes()) == sent
    sandbox.settings(latencyMs=0)
    kedge("resume")
    assert "150 of 150 ready" in kedge.apply(*topics).err
    assert len(sandbox.writes()) == 150
    kedge.replay("--verify")


def test_a_reason_stays_text(kedge, daemon):
    kedge.apply(topic("orders"))
    reason = 'red \x1b[31m"} 1\nforged {} 1'
    shown = [kedge("pause", "--reason", reason).out, kedge("pauses").out, kedge("get", "-o", "wide").out]
    shown += [kedge("history", "pubsubtopic", "orders").out, daemon.log, daemon.probe("/metrics")[1]]
    for text in shown:
        assert "forged" in text and "\nforged" not in text and "\x1b" not in text
    assert kedge("pauses", "-o", "json").json["pauses"][0]["reason"] == reason


def test_a_slip_pauses_nothing(kedge, daemon):
    assert "not found" in kedge("pause", "pubsubtopic", "ordres", status=1).err
    assert "no resource" in kedge("pause", "secret", "db", status=1).err
    assert "not the name of a namespace" in kedge("pause", "-n", "Shop Floor", status=1).err
    assert "500 bytes" in kedge("pause", "--reason", "x" * 501, status=1).err
    for words in (["pubsubtopic"], ["pubsubtopic", ""], ["-n", ""], ["--for", "0"], ["--for", "2"]):
        kedge("pause", *words, status=2)
    for body in ({"for": "2h"}, {"forMs": -1}, {"objects": {}}, {"namespace": 1}):
        assert daemon.api("POST", "/kedge/v1/pause", body)[0] == 400
    assert kedge("pauses", "-o", "json").json == {"pauses": []}
