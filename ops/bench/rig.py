"""What the benchmarks share: a daemon on the sandbox, timing, and the report of a figure."""

import http.client
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOPICS = 1000
PATIENCE_SECONDS = 600
# Nothing of the caller's, such as a token or the socket of a real daemon, reaches the programs.
ENVIRONMENT: dict[str, str] = {}

TOPIC = """\
apiVersion: pubsub.cnrm.cloud.google.com/v1beta1
kind: PubSubTopic
metadata:
  name: topic-{number:04}
  labels:
    team: bench
spec:
  messageRetentionDuration: 86400s
"""


class Failure(Exception):
    """A run went wrong, so there is no figure to give."""


@dataclass(frozen=True)
class Cloud:
    """A new sandbox, and a folder for all that goes with it."""

    kedge: str
    address: str
    folder: Path

    def flags(self) -> list[str]:
        return ["--project", "bench", "--rate-limit", "off", "--endpoint", f"http://{self.address}"]


@dataclass(frozen=True)
class Rig(Cloud):
    """With a daemon that calls it."""

    pid: int
    socket: str


@contextmanager
def server(words: list[str], log_file: Path, ready: str) -> Iterator[tuple[int, str]]:
    """Gives the process id, and the group that the pattern `ready` finds in the log."""
    with log_file.open("wb") as log:
        process = subprocess.Popen(words, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := re.search(ready, log_file.read_text())):
            if process.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"{words[0]} did not start:\n{log_file.read_text()}")
            time.sleep(0.01)
        yield process.pid, found[1]
    finally:
        process.terminate()
        process.wait()
    if process.returncode != 0:
        raise Failure(f"{words[0]} exited {process.returncode}:\n{log_file.read_text()[-2000:]}")


@contextmanager
def new_cloud(programs: Path, *flags: str) -> Iterator[Cloud]:
    sandbox = [str(programs / "kedge-sandbox"), "--listen", "127.0.0.1:0", *flags]
    with tempfile.TemporaryDirectory(prefix="kedge-bench.") as name:
        with server(sandbox, Path(name) / "sandbox.log", r"listening on http://(\S+)\n") as (_, address):
            yield Cloud(str(programs / "kedge"), address, Path(name))


@contextmanager
def daemon(cloud: Cloud, *flags: str, data: str = "data") -> Iterator[Rig]:
    serve = [cloud.kedge, "serve", "--data-dir", str(cloud.folder / data), "--metrics-listen", "127.0.0.1:0"]
    ready = r"is ready on (.*); credentials"
    with server([*serve, *cloud.flags(), *flags], cloud.folder / "daemon.log", ready) as (pid, socket):
        yield Rig(cloud.kedge, cloud.address, cloud.folder, pid, socket)


@contextmanager
def new_rig(programs: Path) -> Iterator[Rig]:
    with new_cloud(programs) as cloud, daemon(cloud) as rig:
        yield rig


def memory_mib(pid: int, field: str) -> float:
    found = re.search(rf"^{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    if not found:
        raise Failure("the daemon has died")
    return int(found[1]) / 1024


def control(cloud: Cloud, method: str, route: str, body: object = None) -> Any:
    with closing(http.client.HTTPConnection(cloud.address, timeout=PATIENCE_SECONDS)) as connection:
        connection.request(method, f"/sandbox/{route}", None if body is None else json.dumps(body))
        answer = connection.getresponse()
        if answer.status != 200:
            raise Failure(f"the sandbox answered {answer.status} to {method} /sandbox/{route}")
        return json.load(answer)


def calls_of(cloud: Cloud) -> list[dict[str, Any]]:
    """Those since the last time that this was asked."""
    calls: list[dict[str, Any]] = control(cloud, "GET", "log?since=0")["calls"]
    control(cloud, "DELETE", "log")
    return calls


def timed(words: Sequence[str | Path]) -> tuple[float, subprocess.CompletedProcess[str]]:
    began = time.monotonic()
    done = subprocess.run(words, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return time.monotonic() - began, done


def succeed(*words: str | Path) -> tuple[float, str]:
    """The seconds that it took, and what it printed."""
    seconds, done = timed(words)
    if done.returncode != 0:
        raise Failure(f"{' '.join(map(str, words))} exited {done.returncode}:\n{done.stderr[-2000:]}")
    return seconds, done.stdout


def copies(template: str, count: int) -> list[str]:
    return [template.format(number=number) for number in range(count)]


def seconds_to_apply(rig: Rig, manifests: list[str]) -> float:
    file = rig.folder / "manifests.yaml"
    file.write_text("---\n".join(manifests))
    wait = ["--wait", "--timeout", f"{PATIENCE_SECONDS}s"]
    return succeed(rig.kedge, "apply", "-f", file, *wait, "--socket", rig.socket)[0]


def expect_made(cloud: Cloud, count: int, collection: str) -> None:
    made = len(control(cloud, "GET", f"resources?prefix=projects/bench/{collection}/")["resources"])
    if made != count:
        raise Failure(f"the apply succeeded, but the sandbox holds {made} of {count} in {collection}")


def seconds_to_ready(rig: Rig, template: str, count: int, collection: str) -> float:
    seconds = seconds_to_apply(rig, copies(template, count))
    expect_made(rig, count, collection)
    return seconds


def show(name: str, values: Sequence[float], unit: str, verdict: str = "") -> None:
    median = statistics.median(values)
    digits = 0 if median >= 1000 else 2 if median >= 0.1 else 3
    spread = f"({min(values):,.{digits}f} to {max(values):,.{digits}f})"
    print(f"{name:52}{median:10,.{digits}f} {unit:6}{spread:24}{verdict}".rstrip(), flush=True)


def report(name: str, values: Sequence[float], target: float, unit: str, is_least: bool = False) -> bool:
    """Prints one figure, and tells whether it meets its target: to stay below it, or else to reach it."""
    is_met = (statistics.median(values) >= target) == is_least
    show(name, values, unit, f" target {target:,g} {unit}: {'met' if is_met else 'MISSED'}")
    return is_met
