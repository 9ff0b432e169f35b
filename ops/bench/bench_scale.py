"""Time and memory as an estate grows, and how the largest one starts, answers and replays."""

import json
import socket
import statistics
import sys
import time
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from estate import estate
from rig import TOPIC, Cloud, Failure, Rig, calls_of, control, copies, daemon, memory_mib, new_cloud, new_rig, report
from rig import seconds_to_apply, show, succeed

SIZES = (1_000, 10_000, 100_000)
TOPICS = 10_000
PART = 10_000
EVENTS = 1_000_000
RESYNC_SECONDS = 5
APPLIES = 500
GETS = 21


@dataclass(frozen=True)
class Growth:
    seconds: float
    empty_mib: float
    peak_mib: float


@dataclass(frozen=True)
class Largest:
    restart_seconds: float
    write_p99_ms: float
    resync_mib: float
    get_ms: float
    replay_rate: float


def grow(rig: Rig, manifests: list[str]) -> Growth:
    empty_mib = memory_mib(rig.pid, "VmRSS")
    return Growth(seconds_to_apply(rig, manifests), empty_mib, memory_mib(rig.pid, "VmHWM"))


def peak_mib_in_parts(rig: Rig, manifests: list[str]) -> float:
    for first in range(0, len(manifests), PART):
        seconds_to_apply(rig, manifests[first : first + PART])
    return memory_mib(rig.pid, "VmHWM")


def replay(cloud: Cloud) -> tuple[int, float]:
    """The events, and the seconds that they take."""
    seconds, printed = succeed(cloud.kedge, "replay", "--data-dir", cloud.folder / "data")
    return int(printed.removeprefix("The state after event ").partition(",")[0]), seconds


def late_change(number: int) -> tuple[dict[str, object], str]:
    """A manifest, and the topic that it writes to. By turns it is a new topic, a changed one, and a further grant."""
    name = f"late-{number}" if number % 3 == 0 else f"topic-{number:04}"
    if number % 3 != 2:
        metadata = {"name": name, "labels": {"team": "late"}}
        return {"apiVersion": "pubsub.cnrm.cloud.google.com/v1beta1", "kind": "PubSubTopic", "metadata": metadata}, name
    spec = {"resourceRef": {"kind": "PubSubTopic", "name": name}, "role": "roles/viewer", "member": "domain:example.com"}
    grant = {"apiVersion": "iam.cnrm.cloud.google.com/v1beta1", "kind": "IAMPolicyMember", "spec": spec}
    return {**grant, "metadata": {"name": f"late-{number}"}}, name


def write_delays_ms(rig: Rig) -> list[float]:
    """From sending each apply until the sandbox has its write, by the clock that the two share."""
    connection = HTTPConnection("kedge")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(rig.socket)
    sent_ms = {}
    for number in range(APPLIES):
        manifest, topic = late_change(number)
        sent_ms[f"projects/bench/topics/{topic}"] = time.time() * 1000
        connection.request("POST", "/kedge/v1/apply", json.dumps({"documents": [manifest]}))
        if not (answer := connection.getresponse()).read() or answer.status != 200:
            raise Failure(f"an apply got {answer.status}")
        time.sleep(4 * RESYNC_SECONDS / APPLIES)
    connection.close()
    succeed(rig.kedge, "sync", "pubsubtopic", topic, "--wait", "--socket", rig.socket)
    calls = calls_of(rig)
    writes = [call for call in calls if call["action"] in ("create", "update")]
    delays = [write["time"] - sent_ms[write["resource"].removesuffix(":iam")] for write in writes]
    if len(delays) != APPLIES or sum(call["action"] == "list" for call in calls) < SIZES[-1] / 1000:
        raise Failure("not every apply was written amid resyncs")
    return delays


def get_ms(rig: Rig) -> float:
    get = [rig.kedge, "get", "pubsubtopic", "topic-0007", "--socket", rig.socket]
    return 1000 * statistics.median(succeed(*get)[0] for _ in range(GETS))


def exercise(cloud: Cloud) -> Largest:
    while (replayed := replay(cloud))[0] < EVENTS:
        with daemon(cloud) as rig:
            succeed(rig.kedge, "sync", "--wait", "--socket", rig.socket)
    control(cloud, "DELETE", "log")
    began = time.monotonic()
    with daemon(cloud, "--resync", f"{RESYNC_SECONDS}s") as rig:
        restart_seconds = time.monotonic() - began
        p99_ms = statistics.quantiles(write_delays_ms(rig), n=100)[-1]
        busy_get_ms = get_ms(rig)
        mib = memory_mib(rig.pid, "VmHWM")
    return Largest(restart_seconds, p99_ms, mib, busy_get_ms, replayed[0] / replayed[1])


def bench_scale(programs: Path, count: int) -> list[bool]:
    growths: dict[int, list[Growth]] = {size: [] for size in SIZES}
    topics, in_parts, gets, largest = [], [], [], []
    for number in range(1, count + 1):
        print(f"Run {number} of {count}", file=sys.stderr)
        with new_rig(programs) as rig:
            topics.append(grow(rig, copies(TOPIC, TOPICS)))
        with new_rig(programs) as rig:
            in_parts.append(peak_mib_in_parts(rig, estate(SIZES[-1])))
            gets.append(get_ms(rig))
        for size in SIZES:
            with new_cloud(programs) as cloud:
                with daemon(cloud) as rig:
                    growths[size].append(grow(rig, estate(size)))
                if size == SIZES[-1]:
                    largest.append(exercise(cloud))

    micros = {size: [1e6 * run.seconds / size for run in runs] for size, runs in growths.items()}
    kib = {size: [1024 * (run.peak_mib - run.empty_mib) / size for run in runs] for size, runs in growths.items()}
    for size in SIZES:
        show(f"Apply to ready, for each of {size:,}", micros[size], "us")
        show(f"Peak memory, for each of {size:,}", kib[size], "KiB")
    most = f"{SIZES[-1]:,}"
    ratios = [[large / small for small, large in zip(each[SIZES[0]], each[SIZES[-1]])] for each in (micros, kib)]
    return [
        report(f"Time for each of {most}, to that of {SIZES[0]:,}", ratios[0], 1, "times"),
        report(f"Memory for each of {most}, to that of {SIZES[0]:,}", ratios[1], 1, "times"),
        report(f"Peak memory, apply of {TOPICS:,} topics", [run.peak_mib for run in topics], 100, "MiB"),
        report(f"Peak memory, apply of {most}", [run.peak_mib for run in growths[SIZES[-1]]], 300, "MiB"),
        report(f"Peak memory, {most} in applies of {PART:,}", in_parts, 300, "MiB"),
        report(f"Peak memory, resyncs of {most}", [run.resync_mib for run in largest], 300, "MiB"),
        report("Restart to ready", [run.restart_seconds for run in largest], 3, "s"),
        report("Apply to its write amid resyncs, p99", [run.write_p99_ms for run in largest], 50, "ms"),
        report("Replay", [run.replay_rate for run in largest], 200_000, "/s", is_least=True),
        report("Get of one object", gets, 30, "ms"),
        report("Get of one object amid resyncs", [run.get_ms for run in largest], 30, "ms"),
    ]
