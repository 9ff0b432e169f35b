"""The schema commands."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from rig import Failure, report, timed

LEAST_CRDS = 115
CRDS_TARGET_SECONDS = 3.0
CHECKED = 10_000
REFUSED = 10
CHECK_TARGET_SECONDS = 2.0


def seconds_for_crds(kedge: Path, reference: Path) -> float:
    schema = reference / "terraform/google-4.84.0.schema.json.gz"
    mappings = reference / "config-connector/service-mappings"
    seconds, done = timed([kedge, "schema", "from-terraform", "--schema", schema, "--mapping", mappings])
    made = done.stdout.count("\nkind: CustomResourceDefinition\n")
    # It exits 1 for an entry that does not fit this release of the provider, and prints the rest.
    if done.returncode not in (0, 1) or made < LEAST_CRDS:
        raise Failure(f"from-terraform exited {done.returncode} after {made} CRDs:\n{done.stderr[-2000:]}")
    return seconds


def dumped_subscription(number: int) -> dict[str, Any]:
    """As kubectl gives it, with its last-applied annotation and its status. The last few have a wrong type."""
    spec = {
        "ackDeadlineSeconds": 20 if number < CHECKED - REFUSED else "soon",
        "messageRetentionDuration": "86400s",
        "retryPolicy": {"minimumBackoff": "10s", "maximumBackoff": "600s"},
        "topicRef": {"name": f"topic-{number:05}"},
    }
    name = {"name": f"subscription-{number:05}", "namespace": f"team-{number % 50}", "labels": {"team": "bench"}}
    applied = {"apiVersion": "pubsub.cnrm.cloud.google.com/v1beta1", "kind": "PubSubSubscription"}
    then = "2025-01-01T00:00:00Z"
    last_applied = json.dumps({**applied, "metadata": name, "spec": spec})
    metadata = {
        **name,
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": last_applied},
        "creationTimestamp": then,
        "generation": 1,
        "resourceVersion": str(number),
        "uid": f"00000000-0000-4000-8000-{number:012}",
    }
    ready = {"type": "Ready", "status": "True", "reason": "UpToDate", "message": "Ready", "lastTransitionTime": then}
    return {**applied, "metadata": metadata, "spec": spec, "status": {"conditions": [ready], "observedGeneration": 1}}


def seconds_to_check(kedge: Path, folder: Path) -> float:
    crd, dump = folder / "crd.yaml", folder / "dump.json"
    crd.write_text(timed([kedge, "schema", "crd", "PubSubSubscription"])[1].stdout)
    items = [dumped_subscription(number) for number in range(CHECKED)]
    dump.write_text(json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4))
    seconds, done = timed([kedge, "schema", "check", "--crd", crd, "-f", dump])
    listed = {int(number) for number in re.findall(r"subscription-(\d+)", done.stdout)}
    if done.returncode != 1 or listed != set(range(CHECKED - REFUSED, CHECKED)):
        raise Failure(f"the check listed {len(listed)} objects, not the {REFUSED} wrong ones:\n{done.stderr[-2000:]}")
    return seconds


def bench_schema(kedge: Path, reference: Path, count: int) -> list[bool]:
    with tempfile.TemporaryDirectory(prefix="kedge-bench.") as folder:
        checks = [seconds_to_check(kedge, Path(folder)) for _ in range(count)]
    met = [report(f"Check of {CHECKED:,} objects", checks, CHECK_TARGET_SECONDS, "s")]
    if not reference.is_dir():
        print(f"{'All Terraform CRDs':36}not measured: {reference} is absent; see --reference")
        return met
    crds = [seconds_for_crds(kedge, reference) for _ in range(count)]
    return [*met, report("All Terraform CRDs", crds, CRDS_TARGET_SECONDS, "s")]
