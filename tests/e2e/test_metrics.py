"""/metrics, /healthz and /readyz."""

import shutil

import pytest

from manifests import TOPICS, retaining, topic
from metrics import sample, samples
from programs import environment, run, wait_until

KIND = "PubSubTopic"
FIELD = "spec.messageRetentionDuration"


@pytest.fixture
def busy(kedge, sandbox):
    """A daemon with one topic repaired after drift, one observed in drift, and one that fails."""
    daemon = kedge.serve("--resync", "100ms")
    kedge.apply(retaining("mended-topic", 600))
    sandbox.patch(TOPICS + "mended-topic", {"messageRetentionDuration": "900s"})
    wait_until(lambda: sample(daemon, "kedge_drift_repaired_total"), "the repair")

    sandbox.put(TOPICS + "watched-topic", {})
    sandbox.fault(method="PUT", status=400, count=-1)
    watched = retaining("watched-topic", 600, annotations={"kedge/mode": "observe"})
    kedge("apply", "-f", kedge.file(watched, topic("failing-topic", namespace="some-space")))
    daemon.await_reason("watched-topic", "Drifted")
    daemon.await_reason("failing-topic", "UpdateFailed")
    return daemon


def test_each_metric_counts_what_happened(busy):
    assert sample(busy, "kedge_reconcile_duration_seconds_count", kind=KIND, result="success") >= 2
    assert sample(busy, "kedge_reconcile_duration_seconds_count", kind=KIND, result="error") >= 1
    assert sample(busy, "kedge_apply_to_ready_seconds_count", kind=KIND) == 1
    assert sample(busy, "kedge_resources_in_drift", kind=KIND) == 1
    assert sample(busy, "kedge_drift_found_total", kind=KIND, field=FIELD) == 2
    assert sample(busy, "kedge_drift_repaired_total", kind=KIND, field=FIELD) == 1
    wait_until(lambda: sample(busy, "kedge_oldest_drift_age_seconds") > 0, "the drift to have an age")
    for status in ["UpToDate", "Drifted"]:
        assert sample(busy, "kedge_resources", kind=KIND, status=status) == 1
    assert sample(busy, "kedge_resources") == 3
    service = "pubsub.googleapis.com"
    assert sample(busy, "kedge_api_calls_total", service=service, method="PATCH", code="200") == 1
    assert sample(busy, "kedge_api_calls_total", service=service, method="PUT", code="400") >= 1
    assert sample(busy, "kedge_api_call_duration_seconds_count", service=service, method="PATCH") == 1
    assert sample(busy, "kedge_queue_depth") is not None
    assert sample(busy, "kedge_journal_size_bytes") > 0
    assert sample(busy, "kedge_journal_sync_duration_seconds_count") > 0


def test_no_label_names_a_resource(busy):
    values = {value for _, labels, _ in samples(busy) for value in labels.values()}
    assert KIND in values
    assert [value for value in values if "-topic" in value or "some-space" in value] == []


def test_promtool_accepts_them(kedge, busy):
    promtool = shutil.which("promtool") or pytest.skip("promtool is not installed")
    said = run([promtool, "check", "metrics"], environment(kedge.folder), stdin=busy.probe("/metrics")[1])
    assert said.out + said.err == ""


def test_gauges_survive_a_restart_and_fall_with_deletes(kedge, busy):
    busy.stop()
    daemon = kedge.serve()
    assert (sample(daemon, "kedge_resources"), sample(daemon, "kedge_resources_in_drift")) == (3, 1)
    kedge("delete", "pubsubtopic", "watched-topic", "--wait")
    assert (sample(daemon, "kedge_resources"), sample(daemon, "kedge_resources_in_drift")) == (2, 0)
    assert sample(daemon, "kedge_oldest_drift_age_seconds") == 0


def test_the_port_serves_health_and_not_the_api(daemon):
    assert daemon.probe("/healthz") == (200, "ok\n")
    assert daemon.probe("/readyz") == (200, "ok\n")
    assert daemon.probe("/kedge/v1/objects")[0] == 404


def test_a_port_that_is_taken_stops_the_start(kedge, sandbox):
    assert str(sandbox.port) in kedge.refused_start(metrics=f"127.0.0.1:{sandbox.port}")


def test_metrics_can_be_off(kedge):
    assert kedge.serve(metrics="off").metrics_port is None
    assert kedge.apply(topic("orders")).err.endswith("1 of 1 ready\n")
