"""`kedge history` and `kedge replay`."""

import pytest

from manifests import TOPICS, names_in, retaining, topic
from programs import wait_until

FIELD = "spec.messageRetentionDuration"


@pytest.fixture
def eventful(kedge, sandbox):
    """A running daemon, whose topic was created, changed, and repaired after drift."""
    daemon = kedge.serve("--resync", "100ms")
    kedge.apply(retaining("orders", 600))
    kedge.apply(retaining("orders", 900))
    sandbox.patch(TOPICS + "orders", {"messageRetentionDuration": "7200s"})
    wait_until(lambda: len(sandbox.writes()) == 3, "the repair")
    daemon.await_reason("orders", "UpToDate")
    return daemon


def retention_in(state):
    return [item["spec"]["messageRetentionDuration"] for item in state["items"]]


def test_history_gives_each_write_its_cause_and_values(kedge, eventful):
    writes = kedge.history("pubsubtopic", "orders", "write")
    told = [
        (write["action"], write["cause"], change["path"], change["from"], change["to"])
        for write in writes
        for change in write["changes"]
    ]
    assert told == [
        ("create", "apply", FIELD, None, "600s"),
        ("update", "apply", FIELD, "600s", "900s"),
        ("update", "drift", FIELD, "7200s", "900s"),
    ]
    applies = kedge.history("pubsubtopic", "orders", "apply")
    assert [write["apply"] for write in writes[:2]] == [apply["apply"] for apply in applies]

    text = kedge("history", "pubsubtopic", "orders").out
    assert f"update for apply {applies[1]['apply']} by {applies[1]['caller']}" in text
    assert f'~ {FIELD}: "7200s" -> "900s"' in text.partition("update to repair drift")[2]


def test_history_outlives_the_object(kedge, daemon):
    kedge.apply(topic("orders"))
    kedge("delete", "pubsubtopic", "orders", "--wait")
    assert [write["cause"] for write in kedge.history("pubsubtopic", "orders", "write")] == ["apply", "deletion"]
    assert "never heard of" in kedge("history", "pubsubtopic", "orders", "-n", "other", status=1).err


def test_until_shows_an_earlier_state_beside_a_running_daemon(kedge, eventful):
    second = kedge.history("pubsubtopic", "orders", "apply")[1]
    before = kedge.replay("--until", second["seq"] - 1, "-o", "json").json
    assert (before["seq"], retention_in(before)) == (second["seq"] - 1, ["600s"])
    assert retention_in(kedge.replay("--until", second["seq"], "-o", "json").json) == ["900s"]

    first = kedge.history("pubsubtopic", "orders", "apply")[0]
    assert retention_in(kedge.replay("--until", first["time"], "-o", "json").json) == ["600s"]
    assert retention_in(kedge.replay("--until", second["time"], "-o", "json").json) == ["900s"]
    assert kedge.replay("--until", "2001-01-01T00:00:00Z", "-o", "json").json["items"] == []

    text = kedge.replay("--until", first["seq"]).out
    assert f"after event {first['seq']}," in text
    assert "Pending" in text


def test_verify_beside_a_running_daemon(kedge, eventful):
    assert "none differs" in kedge.replay("--verify").out
    result = kedge.replay("--verify", "-o", "json").json
    assert result["verified"]
    assert result["decisions"] >= 3


def test_replay_agrees_with_the_daemon_and_writes_nothing(kedge, daemon):
    kedge.apply(topic("orders"), topic("clicks"))
    served = kedge("get", "-A", "-o", "json").json
    daemon.stop()

    def files():
        return {path: path.read_bytes() for path in kedge.data_dir.rglob("*") if path.is_file()}

    before = files()
    replayed = kedge.replay("--verify", "-o", "json").json
    assert names_in(replayed) == ["clicks", "orders"]
    assert replayed["items"] == served["items"]
    assert files() == before


def test_replay_without_a_journal_fails_and_makes_none(kedge):
    assert str(kedge.data_dir) in kedge.replay(status=1).err
    assert not kedge.data_dir.exists()
