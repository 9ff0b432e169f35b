"""What the benchmarks share: a daemon on the sandbox, timing, and the report of a figure."""

import http.client
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOPICS = 1000
PATIENCE_SECONDS = 120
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
class Rig:
    """A new daemon, and the sandbox that it calls."""

    kedge: str
    pid: int
    socket: str
    address: str
    folder: Path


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
def new_rig(programs: Path) -> Iterator[Rig]:
    kedge = str(programs / "kedge")
    sandbox = [str(programs / "kedge-sandbox"), "--listen", "127.0.0.1:0"]
    with tempfile.TemporaryDirectory(prefix="kedge-bench.") as name:
        folder = Path(name)
        with server(sandbox, folder / "sandbox.log", r"listening on http://(\S+)\n") as (_, address):
            serve = [kedge, "serve", "--data-dir", str(folder / "data"), "--project", "bench", "--rate-limit", "off"]
            serve += ["--endpoint", f"http://{address}", "--metrics-listen", "127.0.0.1:0"]
            with server(serve, folder / "daemon.log", r"is ready on (.*); credentials") as (pid, socket):
                yield Rig(kedge, pid, socket, address, folder)


def memory_mib(pid: int, field: str) -> float:
    found = re.search(rf"^{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    if not found:
        raise Failure("the daemon has died")
    return int(found[1]) / 1024


def control(rig: Rig, method: str, route: str, body: object = None) -> Any:
    with closing(http.client.HTTPConnection(rig.address, timeout=PATIENCE_SECONDS)) as connection:
        connection.request(method, f"/sandbox/{route}", None if body is None else json.dumps(body))
        answer = connection.getresponse()
        if answer.status != 200:
            raise Failure(f"the sandbox answered {answer.status} to {method} /sandbox/{route}")
        return json.load(answer)


def timed(words: list[str | Path]) -> tuple[float, subprocess.CompletedProcess[str]]:
    began = time.monotonic()
    done = subprocess.run(words, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return time.monotonic() - began, done


def seconds_to_ready(rig: Rig, template: str, count: int, collection: str) -> float:
    manifests = rig.folder / "manifests.yaml"
    manifests.write_text("---\n".join(template.format(number=number) for number in range(count)))
    words = [rig.kedge, "apply", "-f", str(manifests), "--wait", "--timeout", f"{PATIENCE_SECONDS}s"]
    seconds, done = timed([*words, "--socket", rig.socket])
    if done.returncode != 0:
        raise Failure(f"the apply failed:\n{done.stderr}")
    made = len(control(rig, "GET", f"resources?prefix=projects/bench/{collection}/")["resources"])
    if made != count:
        raise Failure(f"the apply succeeded, but the sandbox holds {made} of {count} in {collection}")
    return seconds


def report(name: str, values: list[float], target: float, unit: str) -> bool:
    """Prints one figure, and tells whether it meets its target."""
    median = statistics.median(values)
    is_met = median < target
    spread = f"({min(values):.2f} to {max(values):.2f})"
    print(f"{name:36}{median:6.2f} {unit:4}{spread:18} target {target:g} {unit}: {'met' if is_met else 'MISSED'}")
    return is_met
