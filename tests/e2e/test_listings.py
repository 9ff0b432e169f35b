"""Resyncs and plans that list a collection, in place of reading each of its resources."""

from manifests import TOPICS, retaining
from metrics import sample
from programs import wait_until

COUNT = 30
DOCUMENTS = [retaining(f"t-{number}", 600) for number in range(COUNT)]


def await_confirmed(daemon, times):
    def confirmed():
        return sample(daemon, "kedge_listed_total", kind="PubSubTopic", result="unchanged") or 0

    goal = confirmed() + times * COUNT
    wait_until(lambda: confirmed() >= goal, "the listings")


def await_repair(sandbox, name):
    sandbox.patch(TOPICS + name, {"messageRetentionDuration": "900s"})
    wait_until(lambda: sandbox.resources()[TOPICS + name]["messageRetentionDuration"] == "600s", "the repair")


def test_a_resync_reads_only_what_has_drifted(kedge, sandbox):
    daemon = kedge.serve("--resync", "200ms")
    kedge.apply(*DOCUMENTS)
    await_confirmed(daemon, 3)
    settled = len(sandbox.calls())
    await_repair(sandbox, "t-7")
    await_confirmed(daemon, 3)

    assert {call["resource"] for call in sandbox.calls()[settled:] if call["action"] != "list"} == {TOPICS + "t-7"}
    assert [write["cause"] for write in kedge.history("pubsubtopic", "t-7", "write")] == ["apply", "drift"]
    assert sample(daemon, "kedge_listings_given_up_total") == 0
    kedge.replay("--verify")
    kedge("journal", "verify", "--data-dir", kedge.data_dir)
    export = kedge.write("export.jsonl", kedge("journal", "export", "--data-dir", kedge.data_dir).out)
    assert "none differs" in kedge("replay", "--file", export, "--verify").out


def test_without_the_right_to_list_drift_is_still_repaired(kedge, sandbox):
    sandbox.fault(path="pageSize", status=403, count=-1)
    daemon = kedge.serve("--resync", "200ms")
    kedge.apply(*DOCUMENTS)
    daemon.await_log("resyncs read one by one what .*/topics.* lists, since it is refused")
    await_repair(sandbox, "t-7")
    assert sample(daemon, "kedge_listings_given_up_total", kind="PubSubTopic") >= 1


def test_a_direct_plan_reads_only_what_it_would_change(kedge, sandbox):
    for number in range(COUNT):
        sandbox.put(f"{TOPICS}t-{number}", {"messageRetentionDuration": "900s" if number == 7 else "600s"})
    plan = kedge("plan", "--direct", "-f", kedge.file(*DOCUMENTS), "-o", "json", *kedge.cloud_flags()).json
    assert {entry["name"]: entry["action"] for entry in plan["resources"] if entry["action"] != "none"} == {
        "t-7": "update"
    }
    assert [call["action"] for call in sandbox.calls()] == ["list", "get"]
