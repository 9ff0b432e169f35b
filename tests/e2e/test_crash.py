"""kill -9 in the middle of 1,000 creates."""

import re
import signal
from collections import defaultdict

from manifests import TOPICS, topic
from programs import wait_until

NAMES = [f"topic-{number:04}" for number in range(1000)]
ANSWERED_CREATES = 400
# Longer than the test, so these creates are certain to be in flight at the kill.
HELD_MS = 3_600_000


def actions_by_topic(calls):
    actions = defaultdict(list)
    for call in calls:
        for name in [TOPICS + name for name in NAMES] if call["action"] == "list" else [call["resource"]]:
            actions[name].append(call["action"])
    return actions


def test_a_restart_finishes_the_work_and_repeats_nothing_blindly(kedge, sandbox):
    sandbox.settings(latencyMs=10)
    # Both outcomes of an unanswered create: some have had their effect, and some have not.
    sandbox.fault(method="PUT", skip=ANSWERED_CREATES, count=4, delayMs=HELD_MS)
    sandbox.fault(method="PUT", skip=ANSWERED_CREATES, count=4, drop=True)
    sandbox.fault(method="PUT", skip=ANSWERED_CREATES, count=-1, delayMs=HELD_MS)
    daemon = kedge.serve("--rate-limit", "off")
    file = kedge.file(*map(topic, NAMES))
    assert kedge("apply", "-f", file).out.count(" created\n") == len(NAMES)
    wait_until(lambda: len(sandbox.resources()) >= ANSWERED_CREATES + 8, "creates to be in flight")
    acknowledged = daemon.api("POST", "/kedge/v1/apply", {"documents": [topic("last-word")]})
    daemon.stop(signal.SIGKILL)
    assert acknowledged[0] == 200
    first_created = re.search(r"PubSubTopic (\S+): PUT ", daemon.log)[1]

    made = set(sandbox.resources())
    assert ANSWERED_CREATES < len(made) < len(NAMES)
    journaled = kedge.replay("--verify", "-o", "json").json["items"]
    assert sorted(item["metadata"]["name"] for item in journaled) == ["last-word", *NAMES]

    sandbox.clear_faults()
    sandbox.settings(latencyMs=0)
    daemon = kedge.serve("--rate-limit", "off")
    everything = {TOPICS + name for name in ["last-word", *NAMES]}
    wait_until(lambda: set(sandbox.resources()) == everything, "the rest of the creates")
    wait_until(lambda: all(ready["status"] == "True" for ready in daemon.conditions().values()), "all to be ready")

    calls = sandbox.calls()
    creates = [call for call in calls if call["action"] == "create"]
    assert sorted(call["resource"] for call in creates if call["applied"]) == sorted(everything)
    assert len(creates) > len(everything)
    assert {call["action"] for call in calls} <= {"get", "list", "create"}
    for name, actions in actions_by_topic(calls).items():
        assert ("create", "create") not in zip(actions, actions[1:]), name

    held = [call["resource"].removeprefix(TOPICS) for call in creates if call["applied"]][ANSWERED_CREATES]
    assert len(kedge.history("pubsubtopic", held, "write")) == 1
    assert 200 not in [answer["status"] for answer in kedge.history("pubsubtopic", held, "answer")]

    daemon.stop()
    assert "none differs" in kedge.replay("--verify").out
    said = kedge.replay("--verify", name="kedge-planted", status=1).out
    [(seq, name)] = re.findall(r"^Event (\d+) of PubSubTopic (\S+),", said, re.MULTILINE)
    assert re.search(r"intent\.cause: .*DRIFT", said)
    assert name == first_created
    assert "none differs" in kedge.replay("--verify", "--until", int(seq) - 1, name="kedge-planted").out
