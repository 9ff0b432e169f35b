"""Config Connector's own samples, unchanged."""

import re

import pytest

from programs import ROOT

SAMPLES = ROOT.parent / "shared/reference/config-connector/samples"


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="Config Connector's samples are absent")
def test_each_pubsub_sample_becomes_ready_and_is_deleted(kedge, daemon, sandbox):
    ours = {kind["kind"] for kind in kedge("kinds", "-o", "json").json["kinds"]}
    tried = set()
    for sample in sorted(SAMPLES.glob("*.yaml")):
        kinds = re.findall(r"^kind: *(\w+)", sample.read_text(), re.MULTILINE)
        resources = [kind for kind in kinds if kind not in ["Namespace", "Secret"]]
        # The simulation takes all of them. These go through the real programs too.
        if not resources or not all(kind in ours and kind.startswith("PubSub") for kind in resources):
            continue
        tried.update(resources)
        kedge("apply", "-f", sample, "--wait")
        assert len(sandbox.resources()) == len(resources), sample.name
        kedge("plan", "-f", sample, "--exit-code")
        kedge("delete", "-f", sample, "--wait", "--yes")
        assert sandbox.resources() == {}, sample.name
    assert tried >= {"PubSubSchema", "PubSubSubscription", "PubSubTopic"}
