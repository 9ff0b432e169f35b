"""docs/examples/stack, from its first apply to its deletion."""

import pytest

from manifests import PROJECT
from programs import EXAMPLES, wait_until

STACK = EXAMPLES / "stack"
KEY_RING = f"projects/{PROJECT}/locations/europe-west1/keyRings/shop"
WEB_ACCOUNT = f"serviceAccount:shop-web@{PROJECT}.iam.gserviceaccount.com"


@pytest.fixture
def daemon(kedge, sandbox):
    sandbox.settings(operationMs=300)
    running = kedge.serve("--rate-limit", "off")
    kedge("apply", "-f", STACK, "--wait")
    return running


def writes(sandbox, since=0):
    # Some APIs read a policy with a POST.
    return [call for call in sandbox.calls(since) if call["method"] != "GET" and ":getIamPolicy" not in call["path"]]


def last_call(sandbox):
    return sandbox.calls()[-1]["n"]


def bindings(sandbox):
    policies = [policy for name, policy in sandbox.resources().items() if name.endswith(":iam")]
    return [binding for policy in policies for binding in policy.get("bindings", [])]


def test_it_becomes_ready_and_is_then_left_alone(kedge, daemon, sandbox):
    assert {condition["reason"] for condition in daemon.conditions().values()} == {"UpToDate"}
    assert [call for call in writes(sandbox) if call["status"] not in (200, 204)] == []
    roles = {binding["role"] for binding in bindings(sandbox) if WEB_ACCOUNT in binding["members"]}
    assert roles == {"roles/storage.objectUser", "roles/secretmanager.secretAccessor", "roles/cloudsql.client"}

    settled = last_call(sandbox)
    daemon.stop()
    kedge.serve("--resync", "200ms", "--rate-limit", "off")
    # Some kinds resync far more rarely than the daemon is asked to. An unchanged apply makes it read those as well.
    for _ in range(3):
        kedge("apply", "-f", STACK, "--wait")
    applied = last_call(sandbox)
    network = f"projects/{PROJECT}/global/networks/shop"
    wait_until(lambda: sum(call["resource"] == network for call in sandbox.calls(applied)) >= 3, "three resyncs")
    kedge("plan", "-f", STACK, "--exit-code")
    assert writes(sandbox, settled) == []


def test_only_the_vm_that_allows_it_is_stopped_for_a_change(kedge, daemon, sandbox):
    settled = last_call(sandbox)
    resized = kedge.write("web.yaml", (STACK / "web.yaml").read_text().replace("e2-small", "e2-standard-2"))
    kedge("apply", "-f", resized)
    daemon.await_reason("web-2", "NeedsConsent")
    wait_until(lambda: len(writes(sandbox, settled)) >= 3, "the start")
    daemon.await_reason("web-1", "UpToDate")
    verbs = [call["path"].partition("?")[0].partition("/instances/")[2] for call in writes(sandbox, settled)]
    assert verbs == ["web-1/stop", "web-1/setMachineType", "web-1/start"]


def test_it_is_deleted_but_for_the_key(kedge, daemon, sandbox):
    made = sandbox.resources().keys()
    kedge("delete", "-f", STACK, status=1)
    assert sandbox.resources().keys() == made

    kedge("delete", "-f", STACK, "--wait", "--yes")
    assert daemon.conditions() == {}
    left = {name for name in sandbox.resources() if not name.endswith(":iam")}
    assert left == {KEY_RING, f"{KEY_RING}/cryptoKeys/uploads"}
    assert bindings(sandbox) == []
    assert [call for call in writes(sandbox) if call["status"] not in (200, 204)] == []
    kedge.replay("--verify")
