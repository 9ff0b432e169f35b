"""1,000 members on a real PostgreSQL server."""

import json
import os
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rig import Failure, Rig, new_rig, report, seconds_to_apply, server, succeed

MEMBERS = 1000
READY_TARGET_SECONDS = 2.0
RESYNCS = 5
PASSWORD = "bench"
# PostgreSQL does not run as root.
UNPRIVILEGED = ["/usr/bin/unshare", "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []


@contextmanager
def postgres(folder: Path) -> Iterator[tuple[int, Path]]:
    """Gives its port, and its folder of programs. It syncs, and logs each statement."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        raise Failure("PostgreSQL is missing; ops/install-packages --dev installs it")
    (folder / "password").write_text(PASSWORD)
    login = ["-U", "postgres", "--pwfile", str(folder / "password"), "-A", "scram-sha-256"]
    succeed(*UNPRIVILEGED, found[-1], "-D", folder / "postgres", *login, "-E", "UTF8", "--no-sync")
    with closing(socket.create_server(("127.0.0.1", 0))) as probe:
        port = probe.getsockname()[1]
    words = [*UNPRIVILEGED, str(found[-1].parent / "postgres"), "-D", str(folder / "postgres"), f"--port={port}"]
    words += ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--log_statement=all"]
    with server(words, folder / "postgres.log", "(ready) to accept"):
        yield port, found[-1].parent


def manifests(port: int) -> list[str]:
    often = {"cnrm.cloud.google.com/reconcile-interval-in-seconds": "1"}
    login = {"username": "postgres", "password": {"value": PASSWORD}, "sslMode": "disable"}
    documents = [
        {
            "apiVersion": "postgres.kedge.dev/v1alpha1",
            "kind": "PostgresServer",
            "metadata": {"name": "bench", "annotations": often},
            "spec": {"host": "127.0.0.1", "port": port, **login, "teamId": "bench", "memberOf": ["pg_read_all_data"]},
        },
        {
            "apiVersion": "acid.zalan.do/v1",
            "kind": "PostgresTeam",
            "metadata": {"name": "bench"},
            "spec": {"additionalMembers": {"bench": [f"person-{number:04}" for number in range(MEMBERS)]}},
        },
    ]
    return [f"# {document['kind']}\n{json.dumps(document)}\n" for document in documents]


def unchanged_reads(rig: Rig) -> int:
    history = succeed(rig.kedge, "history", "postgresserver", "bench", "-o", "json", "--socket", rig.socket)[1]
    return sum(event["count"] for event in json.loads(history)["events"] if event["type"] == "unchanged")


def measure(rig: Rig) -> tuple[float, float]:
    """The seconds to ready, and the statements of one resync."""
    with postgres(rig.folder) as (port, programs):
        seconds = seconds_to_apply(rig, manifests(port))
        log = rig.folder / "postgres.log"
        before = log.read_text().count("LOG:  execute")
        while unchanged_reads(rig) < RESYNCS:
            time.sleep(0.2)
        succeed(rig.kedge, "pause", "postgresserver", "bench", "--reason", "counting", "--socket", rig.socket)
        time.sleep(0.5)
        statements = (log.read_text().count("LOG:  execute") - before) / unchanged_reads(rig)
        place = f"host=127.0.0.1 port={port} user=postgres password={PASSWORD}"
        made = succeed(programs / "psql", place, "-Atc", "SELECT count(*) FROM pg_roles WHERE rolcanlogin")[1]
    if int(made) != MEMBERS + 1:
        raise Failure(f"the apply succeeded, but the server has {int(made) - 1} of {MEMBERS} roles")
    return seconds, statements


def bench_postgres(programs: Path, count: int) -> list[bool]:
    runs = []
    for _ in range(count):
        with new_rig(programs) as rig:
            runs.append(measure(rig))
    return [
        report(f"Apply to ready, {MEMBERS:,} members", [run[0] for run in runs], READY_TARGET_SECONDS, "s"),
        report("Statements of an unchanged resync of those", [run[1] for run in runs], 1.01, ""),
    ]
