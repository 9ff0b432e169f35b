"""The daemon as a service: its socket, systemd, signals and restarts."""

import re
import signal
import socket
import stat

import pytest

from manifests import PROJECT, TOPICS, in_project, retaining, topic
from programs import PATIENCE_SECONDS, wait_until


def test_others_cannot_reach_the_socket_or_the_key(kedge, daemon):
    assert stat.S_IMODE(kedge.socket.stat().st_mode) == 0o660
    assert stat.S_IMODE((kedge.data_dir / "vault.key").stat().st_mode) == 0o600


def test_the_socket_can_be_moved_and_goes_with_the_daemon(kedge):
    kedge.socket = kedge.folder / "other.sock"
    daemon = kedge.serve("--socket", kedge.socket)
    assert kedge("get", "-o", "json").json["items"] == []
    assert not (kedge.data_dir / "kedge.sock").exists()
    daemon.stop()
    assert not kedge.socket.exists()


def test_the_socket_flag_overrides_the_variable(kedge):
    elsewhere = kedge.folder / "other.sock"
    daemon = kedge.serve("--socket", elsewhere, env={"KEDGE_SOCKET": kedge.socket})
    assert daemon.socket == str(elsewhere)
    assert kedge("get", "--socket", elsewhere, "-o", "json").json["items"] == []


def test_systemd_hears_of_readiness_life_and_stopping(kedge):
    address = kedge.folder / "notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(address))
        systemd.settimeout(PATIENCE_SECONDS)

        def next_news():
            while (message := systemd.recv(4096)) == b"WATCHDOG=1":
                pass
            return message

        daemon = kedge.serve(env={"NOTIFY_SOCKET": address, "WATCHDOG_USEC": 30_000_000})
        assert next_news() == b"READY=1"
        assert daemon.probe("/readyz")[0] == 200
        assert systemd.recv(4096) == b"WATCHDOG=1"
        daemon.process.terminate()
        assert next_news() == b"STOPPING=1"
        daemon.await_exit()


def test_logs_to_journald_have_priorities_and_no_times(kedge, sandbox):
    log_file = kedge.write("journald.log", "")
    stream = f"{log_file.stat().st_dev}:{log_file.stat().st_ino}"
    daemon = kedge.serve(env={"JOURNAL_STREAM": stream}, log_file=log_file)
    sandbox.fault(method="PUT", status=400, message="first line\nsecond line", count=-1)
    kedge.apply(topic("orders"), status=1)
    daemon.stop()
    lines = daemon.log.splitlines()
    assert all(re.match(r"<[346]>\D", line) for line in lines), lines
    assert any(line.startswith("<6>PubSubTopic orders: applied by") for line in lines)
    assert any(line.startswith("<4>PubSubTopic orders: UpdateFailed") for line in lines)


def test_logs_to_anything_else_have_times(kedge):
    daemon = kedge.serve(env={"JOURNAL_STREAM": "1:1"})
    assert all(re.match(r"\d{4}-\d\d-\d\dT[\d:.]+Z info: ", line) for line in daemon.log.splitlines())


@pytest.mark.parametrize("by", [signal.SIGTERM, signal.SIGINT])
def test_a_restart_keeps_the_state_and_writes_nothing(kedge, daemon, sandbox, by):
    kedge.apply(retaining("orders", 600))
    before = kedge("get", "-o", "json").json["items"]
    daemon.stop(by)
    last = sandbox.calls()[-1]["n"]

    kedge.serve("--resync", "100ms")
    wait_until(lambda: len(sandbox.calls(last)) >= 2, "resyncs")
    assert kedge("get", "-o", "json").json["items"] == before
    assert len(sandbox.writes()) == 1


# The next start journals a write that had no answer with the status 0.
@pytest.mark.parametrize("delay_ms, status", [(500, 200), (3_600_000, 0)])
def test_sigterm_waits_for_the_answer_to_a_write_but_not_for_ever(kedge, daemon, sandbox, delay_ms, status):
    sandbox.fault(method="PUT", delayMs=delay_ms)
    daemon.api("POST", "/kedge/v1/apply", {"documents": [topic("orders")]})
    wait_until(sandbox.writes, "the create")
    daemon.process.terminate()
    if status == 0:
        daemon.await_log("stopping")
        assert daemon.probe("/readyz") == (503, "stopping\n")
    daemon.await_exit()

    kedge.serve().await_reason("orders", "UpToDate")
    assert [answer["status"] for answer in kedge.history("pubsubtopic", "orders", "answer")] == [status]
    assert len(sandbox.writes()) == 1


def test_a_second_daemon_is_refused_and_the_first_goes_on(kedge, daemon):
    for flags in [[], ["--socket", kedge.folder / "second.sock"]]:
        said = kedge.refused_start(*flags)
        assert str(kedge.data_dir) in said
        assert "another" in said
    assert kedge.apply(topic("orders")).err.endswith("1 of 1 ready\n")


def test_a_daemon_does_not_take_the_socket_of_another(kedge, daemon):
    kedge.data_dir = kedge.folder / "other-data"
    assert str(kedge.socket) in kedge.refused_start("--socket", kedge.socket)
    assert daemon.conditions() == {}


def test_a_start_is_refused_if_its_project_would_move_an_identity(kedge, daemon, sandbox):
    kedge.apply(topic("orders"), topic("pinned", annotations=in_project(PROJECT)))
    daemon.stop()
    for project in ["other-project", None]:
        said = kedge.refused_start(project=project)
        assert TOPICS + "orders" in said
        assert "pinned" not in said

    daemon = kedge.serve()
    kedge("delete", "pubsubtopic", "orders", "--wait")
    daemon.stop()
    assert list(kedge.serve(project="other-project").conditions()) == ["pinned"]
    assert list(sandbox.resources()) == [TOPICS + "pinned"]
