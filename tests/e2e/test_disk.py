"""A disk that is full or failing, and a store that is damaged."""

import hashlib
import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path
from threading import Event

import pytest

from kedge import Daemon
from manifests import TOPICS, retaining, topic
from metrics import sample
from programs import PATIENCE_SECONDS, environment, wait_until
from scripted_cloud import ScriptedCloud
from token_server import USER

UNLIMITED = resource.RLIM_INFINITY


def limit_files(daemon, size):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, UNLIMITED))


def await_readyz(daemon, status):
    wait_until(lambda: daemon.probe("/readyz")[0] == status, f"/readyz to answer {status}")


def lives_through(kedge, daemon, sandbox, fill, make_room):
    kedge.apply(retaining("kept", 600))
    fill()
    # Each resync is an event, so it finds out by itself.
    await_readyz(daemon, 503)
    assert "cannot write its journal" in daemon.probe("/readyz")[1]
    assert sample(daemon, "kedge_journal_writable") == 0
    sandbox.patch(TOPICS + "kept", {"messageRetentionDuration": "900s"})
    writes = len(sandbox.writes())
    assert "Nothing of this request was stored" in kedge.apply(topic("refused"), status=1).err
    assert list(daemon.conditions()) == ["kept"]
    assert kedge.plan(retaining("kept", 600))["kept"]["action"] == "update"
    assert daemon.probe("/healthz")[0] == 200
    assert len(sandbox.writes()) == writes

    make_room()
    await_readyz(daemon, 200)
    assert sample(daemon, "kedge_journal_writable") == 1
    wait_until(lambda: sandbox.resources()[TOPICS + "kept"]["messageRetentionDuration"] == "600s", "the repair")
    kedge.apply(topic("later"))
    assert sorted(sandbox.resources()) == [TOPICS + "kept", TOPICS + "later"]
    assert sample(daemon, "kedge_resources") == 2


def test_writes_that_fail_stop_kedge_until_they_work(kedge, sandbox):
    daemon = kedge.serve("--resync", "100ms")
    lives_through(kedge, daemon, sandbox, lambda: limit_files(daemon, 1), lambda: limit_files(daemon, UNLIMITED))
    daemon.stop()
    kedge.replay("--verify")
    kedge("journal", "verify", "--data-dir", kedge.data_dir)


def test_syncs_that_fail_stop_kedge_until_they_work(kedge, sandbox):
    flag = kedge.folder / "failing"
    daemon = kedge.serve("--resync", "100ms", name="kedge-unsynced", env={"KEDGE_FAIL_SYNC": flag})
    lives_through(kedge, daemon, sandbox, flag.touch, flag.unlink)
    assert "Input/output error" in daemon.log
    daemon.stop()
    kedge.replay("--verify")


def test_an_apply_that_is_written_but_not_synced_is_not_acknowledged_or_acted_on(kedge, sandbox):
    flag = kedge.folder / "failing"
    daemon = kedge.serve(name="kedge-unsynced", env={"KEDGE_FAIL_SYNC": flag})
    flag.touch()
    assert "not acknowledged" in kedge.apply(topic("doubtful"), status=1).err
    assert kedge.plan(topic("doubtful"))["doubtful"]["action"] == "create"
    assert sandbox.writes() == []
    flag.unlink()
    await_readyz(daemon, 200)
    kedge.apply(topic("doubtful"))
    assert len(sandbox.writes()) == 1
    kedge("journal", "verify", "--data-dir", kedge.data_dir)


def test_a_full_file_system_stops_kedge_until_there_is_room(kedge, sandbox):
    disk = kedge.folder / "disk"
    disk.mkdir()
    on_small_disk = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=8m none "$0" && exec "$@"', disk]
    if subprocess.run([*on_small_disk, "true"], capture_output=True).returncode != 0:
        pytest.skip("it may not mount a file system")
    kedge.data_dir, kedge.socket = disk / "data", kedge.folder / "kedge.sock"
    words = [*on_small_disk, *kedge.serve_words(["--resync", "20ms", "--socket", kedge.socket])]
    daemon = Daemon(words, environment(kedge.folder), kedge.folder / "daemon.log")
    kedge.daemons.callback(daemon.close)
    daemon.await_ready()
    filler = Path(f"/proc/{daemon.process.pid}/root{disk}/filler")

    def fill():
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(9 << 20))

    lives_through(kedge, daemon, sandbox, fill, filler.unlink)
    assert "No space left on device" in daemon.log


def test_an_apply_whose_commit_fails_is_not_acknowledged_or_acted_on(kedge, daemon, sandbox):
    kedge.apply(topic("kept"))
    limit_files(daemon, 1)
    assert "not acknowledged" in kedge.apply(topic("lost"), status=1).err
    limit_files(daemon, UNLIMITED)
    await_readyz(daemon, 200)
    kedge.apply(topic("later"))
    assert sorted(daemon.conditions()) == ["kept", "later"]
    assert sorted(sandbox.resources()) == [TOPICS + "kept", TOPICS + "later"]

    limit_files(daemon, 1)
    kedge.apply(topic("lost"), status=1)
    daemon.stop()


def test_a_write_that_waited_for_its_token_does_not_leave_in_an_outage(kedge):
    is_held, may_go = Event(), Event()

    def answer(method, path):
        if path != "/token":
            # The token has run out by the time that the read is answered.
            time.sleep(0 if may_go.is_set() else 1)
            return 404, {"error": {"code": 404, "status": "NOT_FOUND", "message": "no such topic"}}, {}
        if any(asked == "GET" for asked, _, _ in cloud.asked):
            is_held.set()
            may_go.wait(PATIENCE_SECONDS)
        return 200, {"access_token": "for-one-call", "expires_in": 1, "token_type": "Bearer"}, {}

    with ScriptedCloud(answer) as cloud:
        kedge.endpoint = cloud.url
        daemon = kedge.serve("--credentials", kedge.write("user.json", json.dumps(USER)))
        kedge("apply", "-f", kedge.file(topic("late")))
        assert is_held.wait(PATIENCE_SECONDS)
        assert kedge.history("pubsubtopic", "late", "write")
        limit_files(daemon, 1)
        kedge.apply(topic("lost"), status=1)
        may_go.set()
        assert kedge.plan(topic("other"))["other"]["action"] == "create"
        daemon.stop()
        assert "PUT" not in [method for method, _, _ in cloud.asked]


def files_in(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


def largest(journal, pattern):
    return max(journal.glob(pattern), key=lambda path: path.stat().st_size)


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def garble(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 0xFF
    path.write_bytes(content)


def empty(journal):
    shutil.rmtree(journal)
    journal.mkdir()


DAMAGES = {
    "no folder": shutil.rmtree,
    "empty folder": empty,
    "no CURRENT": lambda journal: (journal / "CURRENT").unlink(),
    "no CURRENT and no mark": lambda journal: [(journal / name).unlink() for name in ("CURRENT", "../last-event")],
    "empty mark": lambda journal: (journal / "../last-event").write_text(""),
    **{
        f"{how.__name__} {pattern}": lambda journal, how=how, pattern=pattern: how(largest(journal, pattern))
        for pattern in ("*.log", "*.sst", "MANIFEST-*")
        for how in (Path.unlink, cut, garble)
    },
    # Damage within a table shows when that part is read, and a start reads little.
    "garble *.sst": lambda journal: [garble(path) for path in journal.glob("*.sst")],
}


def test_a_damaged_store_is_refused_and_left_as_it_is(kedge, sandbox):
    for names in (["one", "two"], ["three", "four"]):
        daemon = kedge.serve()
        kedge.apply(*map(topic, names))
        daemon.stop(signal.SIGKILL)
    sound = shutil.copytree(kedge.data_dir, kedge.folder / "sound", ignore=shutil.ignore_patterns("*.sock"))
    calls = len(sandbox.calls())
    for name, damage in DAMAGES.items():
        shutil.rmtree(kedge.data_dir)
        shutil.copytree(sound, kedge.data_dir)
        damage(kedge.data_dir / "journal")
        damaged = files_in(kedge.data_dir)
        said = kedge.refused_start()
        assert str(kedge.data_dir) in said and "restore a backup" in said, name
        kedge("journal", "verify", "--data-dir", kedge.data_dir, status=1)
        kedge("backup", "--data-dir", kedge.data_dir, kedge.folder / "backup", status=1)
        assert files_in(kedge.data_dir) == damaged, name
    assert len(sandbox.calls()) == calls


def test_a_restored_journal_that_goes_missing_is_not_replaced(kedge, daemon):
    kedge.apply(topic("one"))
    kedge("backup", "--data-dir", kedge.data_dir, kedge.folder / "backup")
    daemon.stop()
    shutil.rmtree(kedge.data_dir)
    kedge("restore", "--data-dir", kedge.data_dir, kedge.folder / "backup")
    shutil.rmtree(kedge.data_dir / "journal")
    assert "is now missing or empty" in kedge.refused_start()


def test_verify_reads_every_table(kedge):
    for name in ("one", "two"):
        daemon = kedge.serve()
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"key": name * 99}}
        kedge.apply(topic(name), secret)
        daemon.stop()
    tables = list(kedge.data_dir.glob("journal/*.sst"))
    assert len(tables) >= 7
    for table in tables:
        sound = table.read_bytes()
        table.write_bytes(sound[:9] + bytes([sound[9] ^ 0xFF]) + sound[10:])
        assert table.name in kedge("journal", "verify", "--data-dir", kedge.data_dir, status=1).err
        table.write_bytes(sound)


def test_a_wrong_key_changes_no_file(kedge, daemon):
    kedge.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"key": "value"}})
    daemon.stop()
    (kedge.data_dir / "vault.key").write_text(os.urandom(32).hex())
    before = files_in(kedge.data_dir)
    assert "sealed under another key" in kedge.refused_start()
    assert files_in(kedge.data_dir) == before


def test_a_log_whose_end_is_zeros_opens_once_the_mark_is_removed(kedge):
    daemon = kedge.serve()
    kedge.apply(topic("kept"))
    kedge.apply(topic("last"))
    daemon.stop(signal.SIGKILL)
    log = max((kedge.data_dir / "journal").glob("*.log"))
    log.write_bytes(log.read_bytes()[:-20] + bytes(20))
    assert "Corruption" in kedge.refused_start()
    (kedge.data_dir / "last-event").unlink()
    assert "kept" in kedge.serve("--mode", "observe").conditions()
