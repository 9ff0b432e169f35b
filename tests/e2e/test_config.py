"""--config, --credentials, and what systemd passes in $CREDENTIALS_DIRECTORY."""

import json
import secrets
from contextlib import closing

import pytest

from manifests import PROJECT, TOPICS, in_project, manifest, retaining, topic
from metrics import sample
from programs import wait_until
from token_server import USER, USER_TOKEN, TokenServer

TWO_CALLS_A_MINUTE = {"budgets": {"pubsub.googleapis.com": {"callsPerMinute": 2}}}


@pytest.fixture
def credentials(kedge, sandbox):
    with closing(TokenServer(sandbox.port)) as server:
        kedge.endpoint = server.url
        yield kedge.write("keys/credentials.json", json.dumps(USER))


def identities(sandbox, name):
    return {(call["authorization"], call["userProject"]) for call in sandbox.calls() if call["resource"] == name}


def test_each_namespace_calls_as_its_own_account(kedge, sandbox, credentials):
    payments = {"serviceAccount": "kedge@payments.example", "quotaProject": "payments-quota"}
    # A path in the file is relative to the file.
    config = {"credentials": credentials.name, "quotaProject": "platform", "namespaces": {"payments": payments}}
    daemon = kedge.serve("--config", kedge.write("keys/config.yaml", json.dumps(config)))
    kedge.apply(topic("common"), topic("ledger", namespace="payments"))
    assert identities(sandbox, TOPICS + "common") == {(f"Bearer {USER_TOKEN}", "platform")}
    assert identities(sandbox, TOPICS + "ledger") == {("Bearer token-of-kedge@payments.example", "payments-quota")}

    journal = b"".join(path.read_bytes() for path in kedge.data_dir.rglob("*") if path.is_file())
    assert b"ledger" in journal
    for secret in ["token-of-", USER["refresh_token"], USER["client_secret"]]:
        assert secret.encode() not in journal
        assert secret not in daemon.log


def test_a_refused_impersonation_falls_back_to_nobody(kedge, sandbox, credentials):
    config = kedge.file({"namespaces": {"payments": {"serviceAccount": "forbidden@payments.example"}}})
    daemon = kedge.serve("--config", config, "--credentials", credentials)
    kedge("apply", "-f", kedge.file(topic("ledger", namespace="payments")))
    wait_until(lambda: "forbidden@payments.example" in daemon.conditions()["ledger"]["message"], "the refusal")
    assert sandbox.calls() == []


def test_a_direct_plan_uses_the_config_and_credentials(kedge, sandbox, credentials):
    config = kedge.file({"impersonate": "reader@platform.example"})
    flags = ["--direct", *kedge.cloud_flags(), "--config", config, "--credentials", credentials]
    kedge.plan(topic("orders"), flags=flags)
    assert {call["authorization"] for call in sandbox.calls()} == {"Bearer token-of-reader@platform.example"}


def test_a_plain_endpoint_gets_a_given_token_but_no_ambient_one(kedge, sandbox, credentials):
    ambient = {"GOOGLE_APPLICATION_CREDENTIALS": credentials}
    daemon = kedge.serve(env=ambient)
    kedge.apply(topic("anonymous"))
    assert not any(call["authorization"] for call in sandbox.calls())
    daemon.stop()

    kedge.serve(env={**ambient, "GOOGLE_OAUTH_ACCESS_TOKEN": "given"})
    kedge.apply(topic("known"))
    assert {token for token, _ in identities(sandbox, TOPICS + "known")} == {"Bearer given"}


def test_a_namespace_touches_only_its_projects(kedge, sandbox):
    kedge.serve("--config", kedge.file({"namespaces": {"payments": {"projects": ["payments-prod"]}}}))
    assert PROJECT in kedge.apply(topic("ledger", namespace="payments"), status=1).err
    assert sandbox.calls() == []
    kedge.apply(topic("ledger", namespace="payments", annotations=in_project("payments-prod")))
    assert list(sandbox.resources()) == ["projects/payments-prod/topics/ledger"]


def test_a_namespace_with_projects_touches_no_other_project_and_no_folder(kedge, sandbox):
    kedge.serve("--config", kedge.file({"namespaces": {"payments": {"projects": [PROJECT]}}}))
    group, parent = "resourcemanager.cnrm.cloud.google.com/v1beta1", {"external": "123"}
    project = manifest(group, "Project", "another", "payments", folderRef=parent)
    project["spec"]["name"] = "Another"
    assert 'may not touch the project "another"' in kedge.apply(project, status=1).err
    folder = manifest(group, "Folder", "team", "payments", displayName="Team", folderRef=parent)
    assert "may not touch what lies in no project" in kedge.apply(folder, status=1).err
    assert sandbox.calls() == []


def test_crossplane_objects_touch_only_their_projects(kedge, sandbox):
    def database(project):
        head = {"metadata": {"name": "default"}, "kind": "ProviderConfig", "apiVersion": "gcp.crossplane.io/v1beta1"}
        provider = {**head, "spec": {"projectID": project, "credentials": {"source": "InjectedIdentity"}}}
        head = {**head, "kind": "CloudSQLInstance", "apiVersion": "database.gcp.crossplane.io/v1beta1"}
        wanted = {"region": "us-central1", "settings": {"tier": "db-g1-small"}}
        return provider, {**head, "spec": {"forProvider": wanted}}

    kedge.serve("--config", kedge.file({"crossplane": {"projects": ["data-prod"]}}))
    assert 'Crossplane object may not touch the project "elsewhere"' in kedge.apply(*database("elsewhere"), status=1).err
    assert sandbox.calls() == []
    kedge.apply(*database("data-prod"), topic("unfenced"))
    assert {"projects/data-prod/instances/default", TOPICS + "unfenced"} <= set(sandbox.resources())


def test_a_spent_budget_holds_up_only_its_project(kedge, sandbox):
    # The budget allows one call at once, and the next a minute later.
    budgets = {"pubsub.googleapis.com": {"readsPerMinute": 6000, "writesPerMinute": 1}}
    daemon = kedge.serve("--config", kedge.file({"budgets": budgets}))
    kedge("apply", "-f", kedge.file(*[topic(f"topic-{number}") for number in range(20)]))
    wait_until(sandbox.writes, "the first write")
    kedge.apply(topic("elsewhere", annotations=in_project("other-project")))
    assert len([name for name in sandbox.resources() if name.startswith(TOPICS)]) < 20
    wait_until(lambda: sample(daemon, "kedge_queue_depth") > 0, "the rest to show as queued")


def test_rate_limit_off_overrides_the_budgets(kedge, sandbox):
    kedge.serve("--config", kedge.file(TWO_CALLS_A_MINUTE), "--rate-limit", "off")
    kedge.apply(*[topic(f"topic-{number}") for number in range(20)])
    assert len(sandbox.resources()) == 20


def test_flags_override_the_file(kedge, sandbox):
    kedge.serve("--config", kedge.file({"project": "from-file", "onRemove": "keep"}))
    kedge.apply(retaining("orders", 600))
    kedge.apply(topic("orders"))
    assert sandbox.resources()[TOPICS + "orders"]["messageRetentionDuration"] == "600s"


@pytest.mark.parametrize(
    "text, words",
    [
        ("resync: 10m\nresinc: 5m\n", ["config.yaml:2:", "resinc", "resync"]),
        ("resync: often\n", ["config.yaml:1:", "often"]),
        ("namespaces:\n  shop:\n    serviceAccount: nobody\n", ["config.yaml:3:", "namespaces.shop.serviceAccount"]),
        ("namespaces:\n  shop:\n    projects:\n", ["config.yaml:3:", "needs a list"]),
        ("resync: 1m\nmode:\n", ["config.yaml:2:", "mode: needs a value"]),
        ("namespaces:\n  shop:\n    serviceAccount:\n", ["config.yaml:3:", "serviceAccount: needs a value"]),
        ("listen: 6443\n", ["config.yaml:1:", "HOST:PORT"]),
        ("metricsListen: 127.0.0.1:94640\n", ["config.yaml:1:", "HOST:PORT"]),
        ("crossplane:\n", ["config.yaml:1:", "needs `projects`"]),
        ("crossplane:\n  projects:\n", ["config.yaml:2:", "needs a list"]),
        ("budgets:\n  pubsub.googleapis.com:\n    callsPerMinute: 0\n", ["config.yaml:3:", "callsPerMinute"]),
        ("resync: 1m\nresync: 2m\n", ["config.yaml:2:", "resync"]),
        ("credentials: absent.json\n", ["absent.json"]),
    ],
)
def test_a_bad_config_stops_the_start(kedge, text, words):
    said = kedge.refused_start("--config", kedge.write("config.yaml", text))
    for word in words:
        assert word in said


def test_a_missing_config_stops_the_start(kedge):
    assert "absent.yaml" in kedge.refused_start("--config", "absent.yaml")


def test_systemd_credentials_give_the_config_the_credentials_and_the_vault_key(kedge, sandbox, credentials):
    kedge.write("keys/config.yaml", "project: from-systemd\n", mode=0o400)
    kedge.write("keys/vault.key", secrets.token_hex(32), mode=0o400)
    kedge.serve(project=None, env={"CREDENTIALS_DIRECTORY": credentials.parent})
    kedge.apply(topic("orders"))
    assert list(sandbox.resources()) == ["projects/from-systemd/topics/orders"]
    assert {call["authorization"] for call in sandbox.calls()} == {f"Bearer {USER_TOKEN}"}
    assert not (kedge.data_dir / "vault.key").exists()
