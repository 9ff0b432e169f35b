"""What 100 watchers, one of them stalled, cost the daemon in time and in memory."""

import re
import selectors
import socket
import sys
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rig import PATIENCE_SECONDS, TOPIC, TOPICS, Failure, Rig, memory_mib, new_rig, report, seconds_to_ready, show

WATCHERS = 100
SLOWDOWN_TARGET_PERCENT = 20.0
# Each half of the rounds makes more changes than the daemon's window of them holds.
ROUNDS = 24
# The window, and for each watcher a backlog of 1 MiB and the piece that passes it.
EXTRA_TARGET_MIB = 32.0 + 2 * WATCHERS
GROWTH_TARGET_MIB = 8.0
# Enough of the last line to hold its object's uid, and no more than that line.
TAIL = 450

REQUEST = b"GET /apis/pubsub.cnrm.cloud.google.com/v1beta1/pubsubtopics?watch=true HTTP/1.1\r\nHost: kedge\r\n\r\n"


class Watchers:
    """The first never reads. The others keep the last bytes that they got, and one keeps all."""

    def __init__(self, rig: Rig, count: int) -> None:
        self.sockets = [self.open(rig) for _ in range(count)]
        self.tails = dict.fromkeys(self.sockets[1:], b"")
        self.kept = bytearray()
        self.was_dropped = False
        self.is_over = False
        self.thread = threading.Thread(target=self.read)
        self.thread.start()

    @staticmethod
    def open(rig: Rig) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(rig.socket)
        connection.sendall(REQUEST)
        if not connection.recv(4096).startswith(b"HTTP/1.1 200"):
            raise Failure("a watch was refused")
        return connection

    def read(self) -> None:
        buffer = bytearray(1 << 20)
        with selectors.DefaultSelector() as selector:
            for connection in self.tails:
                selector.register(connection, selectors.EVENT_READ, connection)
            while not self.is_over and not self.was_dropped:
                for key, _ in selector.select(0.1):
                    size = key.data.recv_into(buffer)
                    self.tails[key.data] = (self.tails[key.data] + buffer[max(0, size - TAIL) : size])[-TAIL:]
                    self.was_dropped |= size == 0
                    if key.data is self.sockets[-1]:
                        self.kept += buffer[:size]

    def await_generation(self, generation: int) -> None:
        """Until one has been told that each topic is ready at it, and the others have got the same last line."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        ready = re.compile(rb'"UpToDate"[^]]*],"observedGeneration":%d\b' % generation)
        while self.tails and (len(ready.findall(bytes(self.kept))) < TOPICS or len(set(self.tails.values())) > 1):
            if self.was_dropped or time.monotonic() > deadline:
                raise Failure(f"not every watcher that reads was told of generation {generation}")
            time.sleep(0.05)
        self.kept.clear()

    def close(self) -> None:
        self.is_over = True
        self.thread.join()
        for connection in self.sockets:
            connection.close()


@dataclass(frozen=True)
class Run:
    ready_seconds: float
    halfway_mib: float
    last_mib: float


def measure(programs: Path, count: int, rounds: int) -> Run:
    with new_rig(programs) as rig, closing(Watchers(rig, count)) as watchers:
        seconds, memory = [], []
        for number in range(rounds):
            seconds.append(seconds_to_ready(rig, TOPIC.replace("86400s", f"{86400 + number}s"), TOPICS, "topics"))
            watchers.await_generation(number + 1)
            memory.append(memory_mib(rig.pid, "VmHWM"))
        return Run(seconds[0], memory[rounds // 2], memory[-1])


def bench_watchers(programs: Path, count: int) -> list[bool]:
    pairs = []
    for number in range(1, count + 1):
        print(f"Run {number} of {count}", file=sys.stderr)
        rounds = ROUNDS if number == 1 else 1
        pairs.append((measure(programs, 0, rounds), measure(programs, WATCHERS, rounds)))

    for name, runs in zip(["no watcher", f"{WATCHERS} watchers"], zip(*pairs)):
        show(f"Apply to ready, {name}", [run.ready_seconds for run in runs], "s")
    slowdowns = [100 * (watched.ready_seconds / alone.ready_seconds - 1) for alone, watched in pairs]
    alone, watched = pairs[0]
    extra = watched.last_mib - alone.last_mib
    growth = extra - (watched.halfway_mib - alone.halfway_mib)
    return [
        report("Slowdown of the apply", slowdowns, SLOWDOWN_TARGET_PERCENT, "%"),
        report(f"Extra peak memory, {ROUNDS} applies", [extra], EXTRA_TARGET_MIB, "MiB"),
        report("Its growth in their second half", [growth], GROWTH_TARGET_MIB, "MiB"),
    ]
