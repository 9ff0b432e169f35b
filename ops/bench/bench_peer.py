"""kedge beside OpenTofu with Google's provider, on the same sandbox."""

import re
import resource
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rig import TOPIC, TOPICS, Cloud, Failure, control, daemon, expect_made, new_cloud, report, seconds_to_ready, show

LATENCY = "100ms"
SAMPLE_SECONDS = 0.1
KEDGE_CONCURRENCY = 128  # Queue::kMostInLane

MODULE = """\
terraform {{
  required_providers {{
    google = {{ source = "{source}" }}
  }}
}}
provider "google" {{
  project                         = "bench"
  access_token                    = "none"
  pubsub_custom_endpoint          = "http://{address}/v1/"
  add_terraform_attribution_label = false
}}
resource "google_pubsub_topic" "topics" {{
  count                      = {count}
  name                       = format("topic-%04d", count.index)
  labels                     = {{ team = "bench" }}
  message_retention_duration = "86400s"
}}
"""


@dataclass(frozen=True)
class Usage:
    seconds: float
    largest_mib: float  # the peak of its largest process
    peak_mib: float  # of all its processes at one moment: OpenTofu's provider is one of its own
    printed: str


def resident_mib_below(pid: int) -> float:
    total = 0.0
    with suppress(OSError):  # A process may end at any moment.
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                pages = int(Path(f"/proc/{child}/statm").read_text().split()[1])
                total += pages * resource.getpagesize() / 2**20 + resident_mib_below(child)
    return total


def use(words: Sequence[str | Path], folder: Path, environment: dict[str, str]) -> Usage:
    peak, log = folder / "peak", folder / "printed"
    samples = [0.0]
    has_ended = threading.Event()

    def sample() -> None:
        while not has_ended.wait(SAMPLE_SECONDS):
            samples.append(resident_mib_below(process.pid))

    sampler = threading.Thread(target=sample)
    with log.open("wb") as out:
        began = time.monotonic()
        # A child of this process would inherit its peak.
        process = subprocess.Popen(
            ["/usr/bin/time", "--format=%M", f"--output={peak}", *words],
            cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=out,
        )  # fmt: skip
        sampler.start()
        process.wait()
        seconds = time.monotonic() - began
    has_ended.set()
    sampler.join()
    if process.returncode != 0:
        raise Failure(f"{words[0]} {words[1]} exited {process.returncode}:\n{log.read_text()[-2000:]}")
    largest_mib = int(peak.read_text()) / 1024
    return Usage(seconds, largest_mib, max(largest_mib, *samples), log.read_text())


class Tofu:
    """A new module of topics, which the sandbox does not hold yet."""

    def __init__(self, prefix: Path, cloud: Cloud, name: str) -> None:
        self.program, self.cloud, self.folder = prefix / "bin/tofu", cloud, cloud.folder / name
        self.folder.mkdir()
        plugins = prefix / "plugins"
        (provider,) = plugins.glob("*/hashicorp/google")
        module = MODULE.format(source=provider.relative_to(plugins), address=cloud.address, count=TOPICS)
        (self.folder / "main.tf").write_text(module)
        self.run("init", f"-plugin-dir={plugins}")
        control(cloud, "DELETE", "resources")

    def run(self, *words: str) -> Usage:
        # The provider asks Google whose token it has, and tries for minutes unless it is refused. The sandbox refuses.
        proxy = f"http://{self.cloud.address}"
        environment = {"HOME": str(self.folder), "CHECKPOINT_DISABLE": "1", "HTTPS_PROXY": proxy}
        return use([self.program, *words, "-no-color"], self.folder, environment)

    def create(self, *flags: str) -> float:
        seconds = self.run("apply", "-auto-approve", *flags).seconds
        expect_made(self.cloud, TOPICS, "topics")
        return seconds


def create_with_kedge(cloud: Cloud) -> float:
    with daemon(cloud) as rig:
        return seconds_to_ready(rig, TOPIC, TOPICS, "topics")


def bench_peer(programs: Path, prefix: Path, count: int) -> list[bool]:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise Failure("Google's provider calls hosts of its own accord, so it runs only where there is just loopback")
    seconds: dict[str, list[float]] = {}
    mib: dict[str, list[float]] = {}

    def note(name: str, value: float) -> None:
        seconds.setdefault(name, []).append(value)

    for number in range(1, count + 1):
        print(f"Run {number} of {count}", file=sys.stderr)
        with new_cloud(programs) as cloud:
            note("Create, kedge", create_with_kedge(cloud))
            ours = use([cloud.kedge, "plan", "--direct", "-f", "manifests.yaml", *cloud.flags()], cloud.folder, {})
            tofu = Tofu(prefix, cloud, "module")
            note("Create, OpenTofu", tofu.create())
            theirs = tofu.run("plan", "-detailed-exitcode")
            if f"{TOPICS} unchanged" not in ours.printed:
                raise Failure(f"the plan found changes:\n{ours.printed[-2000:]}")
            for name, usage in (("Plan, kedge", ours), ("Plan, OpenTofu", theirs)):
                note(name, usage.seconds)
                mib.setdefault(name, []).append(usage.peak_mib)
            mib.setdefault("Plan, OpenTofu's largest process", []).append(theirs.largest_mib)
            version = " ".join(re.findall(r"(?:OpenTofu|google) v[\d.]+", tofu.run("version").printed))
        with new_cloud(programs, "--latency", LATENCY) as cloud:
            note("Slow create, kedge", create_with_kedge(cloud))
            note("Slow create, OpenTofu", Tofu(prefix, cloud, "module").create())
            wide = Tofu(prefix, cloud, "wide").create(f"-parallelism={KEDGE_CONCURRENCY}")
            note(f"Slow create, OpenTofu with {KEDGE_CONCURRENCY} at once", wide)

    print(version)
    for name, values in seconds.items():
        show(name, values, "s")
    for name, values in mib.items():
        show(f"{name}, peak memory", values, "MiB")

    def compare(name: str, work: str, figures: dict[str, list[float]], target: float) -> bool:
        ratios = [theirs / ours for ours, theirs in zip(figures[f"{work}, kedge"], figures[f"{work}, OpenTofu"])]
        return report(name, ratios, target, "times", is_least=True)

    return [
        compare("Create, as fast", "Create", seconds, 50),
        compare("Slow create, as fast", "Slow create", seconds, 8),
        compare("Plan, as fast", "Plan", seconds, 100),
        compare("Plan, less memory", "Plan", mib, 8),
    ]
