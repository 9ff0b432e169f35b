"""SIGHUP reads the config again."""

import json
import signal
from contextlib import closing

import pytest

from calls import UnixConnection
from manifests import PROJECT, PUBSUB, TOPICS, retaining, topic
from metrics import sample
from programs import wait_until

RELOADED = "the config is reloaded"
REFUSED = "the config is refused"


@pytest.fixture
def config(kedge):
    return kedge.write("config.yaml", f"project: {PROJECT}\n")


@pytest.fixture
def daemon(kedge, config):
    return kedge.serve("--config", config, "--rate-limit", "off", project=None)


def reload(daemon, config, text, outcome):
    before = daemon.log.count(outcome)
    config.unlink() if text is None else config.write_text(text)
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: daemon.log.count(outcome) > before, outcome)


def test_a_wrong_config_is_refused_by_line_and_the_old_one_stays(kedge, sandbox, daemon, config):
    kedge.apply(topic("orders"))
    for number, (text, said) in enumerate(
        {
            "project: other-project\nresnyc: 1m\n": r"config.yaml:2: resnyc: .*resync",
            "project: [\n": r"config.yaml:\d+: ",
            "project: other-project\n": f"orders: it stands for {TOPICS}orders",
            "\n": "config.yaml: is empty",
            "": "config.yaml: is empty",
            None: "config.yaml: No such file",
        }.items()
    ):
        reload(daemon, config, text, REFUSED)
        daemon.await_log(said)
        assert sample(daemon, "kedge_config_ok") == 0
        kedge.apply(topic(f"next-{number}"))
        assert f"{TOPICS}next-{number}" in sandbox.resources()
    reload(daemon, config, f"project: {PROJECT}\nkindsDir: kinds\nvaultKey: key\n", RELOADED)
    assert "it takes a restart to change kindsDir, vaultKey" in daemon.log
    assert sample(daemon, "kedge_config_ok") == 1


def test_what_is_meant_for_another_folder_does_not_hold_for_this_one(kedge, sandbox, config):
    def settings(folder, prune):
        return json.dumps({"manifests": folder, "manifestsSettle": "40ms", "prune": prune})

    def status():
        return daemon.api("GET", "/kedge/v1/folder")[1]

    kedge.write("old/orders.yaml", json.dumps(topic("orders")))
    moved = kedge.write("old/billing.yaml", json.dumps(topic("billing")))
    config.write_text(settings("old", False))
    daemon = kedge.serve("--config", config)
    wait_until(lambda: len(sandbox.resources()) == 2, "the topics")
    (kedge.folder / "new").mkdir()
    moved.rename(kedge.folder / "new/billing.yaml")
    wait_until(lambda: status()["waiting"], "the manifest to be missed")

    config.write_text(settings("new", True))
    daemon.process.send_signal(signal.SIGHUP)
    daemon.await_log("it takes a restart to change manifests")
    assert REFUSED in daemon.log and not status()["prune"]


def test_new_settings_are_journaled_and_no_write_is_lost_or_doubled(kedge, sandbox, daemon, config):
    names = [f"topic-{number}" for number in range(20)]
    sandbox.fault(method="PUT", count=len(names), delayMs=700)
    file = kedge.file(*(retaining(name, 600) for name in names))
    kedge("apply", "-f", file)
    wait_until(sandbox.writes, "a write to be in flight")
    reload(daemon, config, f"project: {PROJECT}\nonRemove: keep\nresync: 300ms\n", RELOADED)
    kedge("apply", "-f", file, "--wait")
    assert sorted(write["resource"] for write in sandbox.writes()) == sorted(TOPICS + name for name in names)
    assert "before the answer came" not in kedge("history", "pubsubtopic", names[0], "-o", "json").out

    kedge.apply(topic(names[0]))
    assert sandbox.resources()[TOPICS + names[0]]["messageRetentionDuration"] == "600s"
    sandbox.patch(TOPICS + names[1], {"messageRetentionDuration": "900s"})
    wait_until(lambda: sandbox.resources()[TOPICS + names[1]]["messageRetentionDuration"] == "600s", "the resync")
    assert daemon.probe("/readyz")[0] == 200
    daemon.stop()
    kedge.replay("--verify")


def test_a_watch_outlasts_a_reload(kedge, daemon, config):
    with closing(UnixConnection(kedge.socket)) as connection:
        connection.request("GET", f"/apis/{PUBSUB}/namespaces/default/pubsubtopics?watch=true")
        lines = connection.getresponse()
        reload(daemon, config, f"project: {PROJECT}\nresync: 1h\n", RELOADED)
        kedge.apply(topic("orders"))
        assert json.loads(lines.readline())["object"]["metadata"]["name"] == "orders"


def test_an_unchanged_config_costs_no_event(kedge, daemon, config):
    before = kedge.replay("-o", "json").json
    reload(daemon, config, f"# the same\nproject: {PROJECT}\n", RELOADED)
    kedge("get", "-A")
    assert kedge.replay("-o", "json").json == before
