"""What this machine and the sandbox allow at best: calls over loopback, and synced writes."""

import os
import re
import time
from pathlib import Path

from rig import Cloud, Failure, control, new_cloud, show, succeed

CONNECTIONS = 64
CALLS = 50_000
SYNCS = 2_000


def calls_per_second(cloud: Cloud) -> float:
    control(cloud, "PUT", "resources/projects/bench/topics/one", {"labels": {"team": "bench"}})
    url = f"http://{cloud.address}/v1/projects/bench/topics/one"
    # As kedge does. Without it, the sandbox would try the path on every service.
    host = "Host: pubsub.googleapis.com"
    _, printed = succeed("/usr/bin/ab", "-k", "-H", host, "-c", str(CONNECTIONS), "-n", str(CALLS), url)
    rate = re.search(r"Requests per second:\s*([\d.]+)", printed)
    if not rate or "Non-2xx" in printed:
        raise Failure(f"the calls failed:\n{printed}")
    return float(rate[1])


def syncs_per_second(folder: Path) -> float:
    with (folder / "log").open("ab", buffering=0) as log:
        began = time.monotonic()
        for _ in range(SYNCS):
            log.write(bytes(1024))
            os.fdatasync(log.fileno())
        return SYNCS / (time.monotonic() - began)


def bench_floor(programs: Path, count: int) -> list[bool]:
    calls, syncs = [], []
    for _ in range(count):
        with new_cloud(programs) as cloud:
            calls.append(calls_per_second(cloud))
            syncs.append(syncs_per_second(cloud.folder))
    show(f"Reads of the sandbox, {CONNECTIONS} at once", calls, "/s")
    show("Synced writes of 1 KiB, one at a time", syncs, "/s")
    return []
