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
from rig import TOPIC, Cloud, Failure, Rig, calls_of, control, copies, daemon, memory_mib, new_cloud, report
from rig import seconds_to_apply, show, succeed

SIZES = (1_000, 10_000, 100_000)
TOPICS = 10_000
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
    write_ms: list[float]
    resync_mib: float
    get_ms: float
    replay_rate: float


def grow(rig: Rig, manifests: list[str]) -> Growth:
    empty_mib = memory_mib(rig.pid, "VmRSS")
    return Growth(seconds_to_apply(rig, manifests), empty_mib, memory_mib(rig.pid, "VmHWM"))


def peak_mib_through_resyncs(programs: Path, manifests: list[str], interval_seconds: int) -> float:
    """Of one daemon, which resyncs while it takes the apply and for three intervals more."""
    with new_cloud(programs) as cloud, daemon(cloud, "--resync", f"{interval_seconds}s") as rig:
        seconds_to_apply(rig, manifests)
        control(cloud, "DELETE", "log")
        time.sleep(3 * interval_seconds)
        if sum(call["action"] == "list" for call in calls_of(cloud)) < len(manifests) / 1000:
            raise Failure("there were no resyncs to measure")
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
    """From when each apply is due until the sandbox has its write. So a stall counts for all that it holds up."""
    connection = HTTPConnection("kedge")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(rig.socket)
    due_ms = {}
    began = time.time()
    for number in range(APPLIES):
        manifest, topic = late_change(number)
        due = began + number * 4 * RESYNC_SECONDS / APPLIES
        due_ms[f"projects/bench/topics/{topic}"] = due * 1000
        time.sleep(max(0, due - time.time()))
        connection.request("POST", "/kedge/v1/apply", json.dumps({"documents": [manifest]}))
        if not (answer := connection.getresponse()).read() or answer.status != 200:
            raise Failure(f"an apply got {answer.status}")
    connection.close()
    succeed(rig.kedge, "sync", "pubsubtopic", topic, "--wait", "--socket", rig.socket)
    calls = calls_of(rig)
    writes = [call for call in calls if call["action"] in ("create", "update")]
    delays = [write["time"] - due_ms[write["resource"].removesuffix(":iam")] for write in writes]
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
        write_ms = write_delays_ms(rig)
        busy_get_ms = get_ms(rig)
        mib = memory_mib(rig.pid, "VmHWM")
    return Largest(restart_seconds, write_ms, mib, busy_get_ms, replayed[0] / replayed[1])


def bench_scale(programs: Path, count: int) -> list[bool]:
    growths: dict[int, list[Growth]] = {size: [] for size in SIZES}
    topics, mixed, gets, largest = [], [], [], []
    for number in range(1, count + 1):
        print(f"Run {number} of {count}", file=sys.stderr)
        topics.append(peak_mib_through_resyncs(programs, copies(TOPIC, TOPICS), 2))
        mixed.append(peak_mib_through_resyncs(programs, estate(SIZES[-1]), 2 * RESYNC_SECONDS))
        for size in SIZES:
            with new_cloud(programs) as cloud:
                with daemon(cloud) as rig:
                    growths[size].append(grow(rig, estate(size)))
                    if size == SIZES[-1]:
                        gets.append(get_ms(rig))
                if size == SIZES[-1]:
                    largest.append(exercise(cloud))

    micros = {size: [1e6 * run.seconds / size for run in runs] for size, runs in growths.items()}
    kib = {size: [1024 * (run.peak_mib - run.empty_mib) / size for run in runs] for size, runs in growths.items()}
    for size in SIZES:
        show(f"Apply to ready, for each of {size:,}", micros[size], "us")
        show(f"Peak memory, for each of {size:,}", kib[size], "KiB")
    most = f"{SIZES[-1]:,}"
    ratios = [[run[-1] / min(run[:-1]) for run in zip(*each.values())] for each in (micros, kib)]
    show("Apply to its write amid resyncs, the longest", [max(run.write_ms) for run in largest], "ms")
    p99s = [statistics.quantiles(run.write_ms, n=100)[-1] for run in largest]
    return [
        report(f"Time for each of {most}, to the least of fewer", ratios[0], 1, "times"),
        report(f"Memory for each of {most}, to the least of fewer", ratios[1], 1, "times"),
        report(f"Peak memory, apply and resyncs of {TOPICS:,} topics", topics, 100, "MiB"),
        report(f"Peak memory, apply and resyncs of {most}", mixed, 300, "MiB"),
        report(f"Peak memory, resyncs of {most} after a restart", [run.resync_mib for run in largest], 300, "MiB"),
        report("Restart to ready", [run.restart_seconds for run in largest], 3, "s"),
        report("Apply to its write amid resyncs, p99", p99s, 50, "ms"),
        report("Replay", [run.replay_rate for run in largest], 200_000, "/s", is_least=True),
        report("Get of one object", gets, 30, "ms"),
        report("Get of one object amid resyncs", [run.get_ms for run in largest], 30, "ms"),
    ]
