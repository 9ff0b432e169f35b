"""`kedge history` across objects and over a span of time."""

import json
from datetime import datetime, timedelta, timezone

from manifests import PUBSUB, TOPICS, manifest, retaining, subscription, topic
from metrics import sample
from programs import environment, program, run, wait_until

ROUTE = "/kedge/v1/history?all=true"


def events(kedge, *flags):
    return kedge("history", *flags, "-o", "json").json["events"]


def writes(kedge, *flags):
    found = [event for event in events(kedge, *flags) if event["type"] == "write"]
    return [(each["name"], each["action"], each["cause"], each["outcome"]["result"]) for each in found]


def exported(kedge):
    return kedge.write("all.jsonl", kedge("journal", "export", "--data-dir", kedge.data_dir).out)


def test_each_write_has_its_cause_changes_and_outcome(kedge, sandbox):
    daemon = kedge.serve("--resync", "100ms")
    kedge.apply(retaining("orders", 600))
    kedge.apply(topic("gone", namespace="shop"), subscription("reader", "gone", namespace="shop"))
    kedge("delete", "pubsubsubscription", "reader", "-n", "shop", "--wait", "--yes")
    sandbox.patch(TOPICS + "orders", {"messageRetentionDuration": "900s"})
    wait_until(lambda: ("orders", "update", "drift", "done") in writes(kedge, "--all"), "the repair")
    sandbox.fault(method="PATCH", status=503)
    sandbox.fault(method="PATCH", status=400, message="too long", count=-1)
    kedge.apply(retaining("orders", 700), status=1)
    expected = [
        ("orders", "create", "apply", "done"),
        ("gone", "create", "apply", "done"),
        ("reader", "create", "apply", "done"),
        ("reader", "delete", "deletion", "done"),
        ("orders", "update", "drift", "done"),
        ("orders", "update", "apply", "unknown"),
        ("orders", "update", "apply", "failed"),
    ]
    assert writes(kedge, "--all", "--since", "1h") == expected
    assert writes(kedge, "--all", "-n", "shop") == expected[1:4]
    assert writes(kedge, "pubsubsubscriptions") == expected[2:4]
    assert events(kedge, "--all", "--until", "1h") == events(kedge, "--all", "--until", "2001-01-31 22:00") == []
    assert events(kedge, "pubsubtopic", "orders", "--until", "1h") == []

    text = kedge("history", "--all", "--since", "2001-01-31").out
    assert "PubSubTopic orders: update to repair drift" in text
    assert '~ spec.messageRetentionDuration: "900s" -> "600s"' in text
    assert "too long" in text and "someone" not in text
    assert text.endswith("7 writes: 5 done, 1 failed, 1 unknown.\n")
    daemon.stop()
    assert kedge("history", "--all", "--file", exported(kedge)).out == text


def test_an_outcome_follows_from_the_writes_own_answers(kedge, daemon, sandbox):
    def results(kind):
        return [write[3] for write in writes(kedge, kind)]

    # An operation ends in the write's answer or in a poll. Each try ends as the one before it, with no new status.
    for name, operation_ms in [("quick", 0), ("slow", 100)]:
        sandbox.settings(operationMs=operation_ms)
        sandbox.fault(method="POST", path="/networks", operationError=True, rpcStatus="UNAVAILABLE", count=2)
        kedge("apply", "-f", kedge.file(manifest("compute.cnrm.cloud.google.com/v1beta1", "ComputeNetwork", name)))
        daemon.await_reason(name, "UpToDate")
    assert results("computenetwork") == ["failed", "failed", "done"] * 2

    sandbox.fault(method="GET", path="/topics/orders", status=403, skip=1, count=-1)
    sandbox.fault(method="PUT", path="/topics/cut", status=499)
    kedge.apply(topic("orders"), status=1)
    kedge.apply(topic("cut"))
    assert results("pubsubtopic") == ["accepted", "unknown", "done"]


def test_local_times_mean_what_a_person_means(kedge, daemon):
    kedge.apply(topic("orders"))

    def ask(since, until, *flags):
        words = [program("kedge"), "history", "--all", "--since", since, "--until", until, *flags]
        return run(words, environment(kedge.folder, KEDGE_SOCKET=kedge.socket, TZ="JST-9"))

    written = datetime.fromisoformat(kedge.history("pubsubtopic", "orders", "write")[0]["time"])
    here = written.astimezone(timezone(timedelta(hours=9)))
    before, after = (f"{here + timedelta(hours=hours):%H:%M}" for hours in (-5, 3))
    assert ask(before, after).out.endswith("1 write: 1 done.\n")
    assert ask(f"{here:%F}", f"{here:%F}").out.endswith("1 write: 1 done.\n")
    assert "from 2001-01-30T13:00:00Z to 2001-01-30T21:00:00Z" in ask("22:00", "2001-01-31 06:00").err
    assert ask("2001-01-31", "2001-01-31", "-o", "json").json["until"] == "2001-01-31T14:59:59.999Z"


def test_a_long_journal_comes_in_pages_and_a_span_is_sought(kedge):
    daemon = kedge.serve("--rate-limit", "off")
    kedge.apply(*[topic(f"topic-{n}") for n in range(350)])
    kedge.apply(topic("last"))
    first = daemon.api("GET", ROUTE)[1]
    assert first["events"][-1]["seq"] <= first["next"] < daemon.api("GET", f"{ROUTE}&after={first['next']}")[1]["events"][0]["seq"]
    whole = events(kedge, "--all")
    assert [write[3] for write in writes(kedge, "--all")] == ["done"] * 351

    since, until = (whole[at]["time"] for at in (len(whole) // 2, -20))
    time = datetime.fromisoformat
    within = [event["seq"] for event in whole if event["type"] == "write" and time(since) <= time(event["time"]) <= time(until)]
    found = events(kedge, "--all", "--since", since, "--until", until)
    assert [event["seq"] for event in found if event["type"] == "write"] == within != []
    late = daemon.api("GET", f"{ROUTE}&since={whole[-1]['time']}")[1]
    assert "next" not in late and late["events"][-1]["name"] == "last"


def test_a_namespace_shows_nothing_of_another(kedge, daemon, sandbox):
    def grant(space):
        target = {"apiVersion": PUBSUB, "kind": "PubSubTopic", "external": TOPICS + "shared"}
        spec = {"member": f"user:{space}@example.com", "role": "roles/pubsub.viewer", "resourceRef": target}
        return manifest("iam.cnrm.cloud.google.com/v1beta1", "IAMPolicyMember", "grant", namespace=space, **spec)

    kedge.apply(topic("shared"), topic("payroll", namespace="payroll"))
    kedge.apply(grant("payroll"))
    kedge.apply(grant("shop"))
    sandbox.put(TOPICS + "shared:iam", {"bindings": [{"role": "roles/pubsub.viewer", "members": ["user:shop@example.com"]}]})
    kedge("sync", "-n", "payroll")
    wait_until(lambda: writes(kedge, "--all")[-1][2:] == ("drift", "done"), "the repair of the other grant")
    assert [write[2] for write in writes(kedge, "iampolicymember", "-n", "shop")] == ["apply"]
    of_grant = events(kedge, "iampolicymember", "grant", "-n", "shop")
    assert [event["cause"] for event in of_grant if event["type"] == "write"] == ["apply"]
    kedge("pause", "-n", "payroll")
    kedge("pause", "pubsubtopic", "payroll", "-n", "payroll")
    assert "user:payroll@" in kedge("history", "--all").out
    answer = daemon.api("GET", f"{ROUTE}&namespace=shop")[1]
    assert "payroll" not in json.dumps(answer)
    [own] = [event for event in answer["events"] if event["type"] == "write"]
    assert [change["to"] for change in own["changes"]] == ["user:shop@example.com"]
    assert [event["type"] for event in events(kedge, "--all", "-n", "empty")] == ["start"]
    kedge("delete", "iampolicymember", "grant", "-n", "shop", "--wait")
    removal = [event["seq"] for event in events(kedge, "--all") if event["type"] == "write"][-1]
    assert daemon.api("GET", f"{ROUTE}&namespace=shop&after={removal - 1}")[1]["events"][0]["seq"] == removal


def test_it_says_when_retention_has_dropped_a_part(kedge):
    daemon = kedge.serve("--config", kedge.write("config.yaml", "historyAge: 1ms"))
    kedge.apply(topic("orders"))
    wait_until(lambda: sample(daemon, "kedge_journal_checkpoint_sequence") > 1, "a checkpoint")
    said = kedge("history", "--all", "--since", "1h", "-o", "json")
    assert "Retention has dropped the events up to " + said.json["droppedUntil"] in said.err
    assert "Retention" in kedge("history", "pubsubtopic", "orders", "--since", "1h").err
    assert kedge("history", "--all", "--since", "2999-01-01T00:00:00Z").err == ""


def test_the_route_refuses_what_it_cannot_read(daemon):
    for query in ["since=soon", "after=-1", "kind=nothing", "name=a", "since=2030-01-02T00:00:00Z&until=2030-01-01T00:00:00Z"]:
        assert daemon.api("GET", f"{ROUTE}&{query}")[0] == 400, query
