"""What a resync costs in calls and in journal, when nothing has changed."""

import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from estate import estate, policies_in
from rig import TOPIC, Cloud, Failure, calls_of, control, copies, daemon, new_cloud, report, seconds_to_apply, succeed

SIZE = 10_000
UNLISTED_SIZE = 2_000
INTERVAL_SECONDS = 2
INTERVALS = 10
PAGE = 1_000


@dataclass(frozen=True)
class Cost:
    """Of one resync."""

    calls: float
    journal_bytes: float


def stored_bytes(cloud: Cloud) -> int:
    """Of the journal's tables, in a restored copy: that holds no row that a later one has replaced."""
    backup, copy = cloud.folder / "backup", cloud.folder / "copy"
    succeed(cloud.kedge, "backup", "--data-dir", cloud.folder / "data", "--overwrite", backup)
    succeed(cloud.kedge, "restore", "--data-dir", copy, "--vault-key", cloud.folder / "data/vault.key", backup)
    # A start turns the log into tables.
    with daemon(cloud, data=copy.name):
        size = sum(table.stat().st_size for table in copy.glob("journal/*.sst"))
    shutil.rmtree(copy)
    return size


def measure(programs: Path, manifests: list[str], least_urls: int, refuses_listings: bool = False) -> Cost:
    with new_cloud(programs) as cloud:
        if refuses_listings:
            control(cloud, "POST", "faults", {"path": "pageSize", "status": 403, "count": -1})
        with daemon(cloud) as rig:
            seconds_to_apply(rig, manifests)
        before = stored_bytes(cloud)
        calls_of(cloud)
        with daemon(cloud, "--resync", f"{INTERVAL_SECONDS}s"):
            time.sleep(INTERVALS * INTERVAL_SECONDS)
        calls = calls_of(cloud)
        if any(call["action"] in ("create", "update", "delete") or call["applied"] for call in calls):
            raise Failure("a resync wrote")
        # Intervals vary, so each URL has come round its own number of times.
        urls = len({call["path"] for call in calls})
        if urls < least_urls:
            raise Failure(f"only {urls} URLs were read, and it takes {least_urls} to see every resource")
        resyncs = len(calls) / urls
        if not INTERVALS / 2 <= resyncs <= INTERVALS * 3 / 2:
            raise Failure(f"there were {resyncs:.1f} resyncs in {INTERVALS} intervals")
        return Cost(len(calls) / resyncs, (stored_bytes(cloud) - before) / resyncs)


def bench_resync(programs: Path, count: int) -> list[bool]:
    topics, mixed, unlisted = [], [], []
    policies = policies_in(SIZE)
    for number in range(1, count + 1):
        print(f"Run {number} of {count}", file=sys.stderr)
        topics.append(measure(programs, copies(TOPIC, SIZE), SIZE // PAGE))
        mixed.append(measure(programs, estate(SIZE), policies + SIZE * 7 // 10 // PAGE))
        unlisted.append(measure(programs, copies(TOPIC, UNLISTED_SIZE), UNLISTED_SIZE, refuses_listings=True))
    return [
        report(f"Calls of a resync, {SIZE:,} topics", [cost.calls for cost in topics], SIZE / 100, ""),
        report(f"Calls of a resync, {SIZE:,} of mixed kinds", [cost.calls for cost in mixed], 400, ""),
        report("Journal for a listed resource", [cost.journal_bytes / SIZE for cost in topics], 1, "B"),
        report("Journal for any other", [cost.journal_bytes / UNLISTED_SIZE for cost in unlisted], 100, "B"),
        report("Journal for a policy, with the listings", [cost.journal_bytes / policies for cost in mixed], 100, "B"),
    ]
