"""The daemon's speed and memory."""

import bisect
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from rig import TOPIC, TOPICS, Failure, Rig, control, memory_mib, new_rig, report, seconds_to_ready

READY_TARGET_SECONDS = 1.5
IDLE_TARGET_MIB = 40.0
OPERATIONS = 1000
OPERATION_MS = 5000
OPERATIONS_TARGET_SECONDS = 10.0
PEAK_TARGET_MIB = 80.0
# The daemon gives memory back after a whole second without work.
IDLE_SECONDS = 4

NETWORK = """\
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeNetwork
metadata:
  name: network-{number:04}
spec:
  autoCreateSubnetworks: false
"""


@dataclass(frozen=True)
class TopicsRun:
    ready_seconds: float
    empty_mib: float
    loaded_mib: float


@dataclass(frozen=True)
class OperationsRun:
    ready_seconds: float
    peak_mib: float
    in_flight: int


def idle_mib(pid: int) -> float:
    time.sleep(IDLE_SECONDS)
    return memory_mib(pid, "VmRSS")


def most_in_flight(rig: Rig) -> int:
    """By the sandbox's own clock: each operation runs for OPERATION_MS from the call that starts it."""
    calls = control(rig, "GET", "log?since=0")["calls"]
    starts = sorted(call["time"] for call in calls if call["action"] == "create" and call["applied"])
    if len(starts) != OPERATIONS:
        raise Failure(f"{OPERATIONS} networks took {len(starts)} operations")
    return max(bisect.bisect_left(starts, start + OPERATION_MS) - earlier for earlier, start in enumerate(starts))


def measure_topics(rig: Rig) -> TopicsRun:
    empty_mib = idle_mib(rig.pid)
    ready_seconds = seconds_to_ready(rig, TOPIC, TOPICS, "topics")
    return TopicsRun(ready_seconds, empty_mib, idle_mib(rig.pid))


def measure_operations(rig: Rig) -> OperationsRun:
    control(rig, "PATCH", "settings", {"operationMs": OPERATION_MS})
    ready_seconds = seconds_to_ready(rig, NETWORK, OPERATIONS, "global/networks")
    if ready_seconds * 1000 < OPERATION_MS:
        raise Failure("the networks were ready before their operations could have ended")
    return OperationsRun(ready_seconds, memory_mib(rig.pid, "VmHWM"), most_in_flight(rig))


def bench_daemon(programs: Path, count: int) -> list[bool]:
    runs, slow = [], []
    for number in range(1, count + 1):
        print(f"Run {number} of {count}", file=sys.stderr)
        with new_rig(programs) as rig:
            runs.append(measure_topics(rig))
        with new_rig(programs) as rig:
            slow.append(measure_operations(rig))

    operations = f"{OPERATIONS:,} operations"
    return [
        report(f"Apply to ready, {TOPICS:,} topics", [run.ready_seconds for run in runs], READY_TARGET_SECONDS, "s"),
        report("Idle memory, empty", [run.empty_mib for run in runs], IDLE_TARGET_MIB, "MiB"),
        report(f"Idle memory, after {TOPICS:,} topics", [run.loaded_mib for run in runs], IDLE_TARGET_MIB, "MiB"),
        report(f"Apply to ready, {operations}", [run.ready_seconds for run in slow], OPERATIONS_TARGET_SECONDS, "s"),
        report(f"Peak memory, {operations}", [run.peak_mib for run in slow], PEAK_TARGET_MIB, "MiB"),
        # Every run must reach it, or its other figures are for an easier task.
        report("Operations at once, in the worst run", [min(run.in_flight for run in slow)], OPERATIONS, "", True),
    ]
