"""What kubectl's two ways to apply do with secrets, with dumps, and with what others have set."""

import base64
import json

import pytest

from kubectl import LAST_APPLIED, Kubectl, rows
from manifests import TOPICS, manifest, retaining, topic
from own_kind import ADMIN, WITH_KIND, admin

SERVER_SIDE = ["--server-side"]
BOTH_WAYS = pytest.mark.parametrize("way", [[], SERVER_SIDE], ids=["client-side", "server-side"])


@pytest.fixture
def sandbox_flags():
    return WITH_KIND


@pytest.fixture
def kubectl(kedge):
    return Kubectl(kedge, *WITH_KIND)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def secret(**parts):
    return {**manifest("v1", "Secret", "keys"), **parts}


def managers_of(item):
    return {entry["manager"]: entry["fieldsV1"] for entry in item["metadata"]["managedFields"]}


def assert_nowhere(kedge, kubectl, *values):
    shown = json.dumps(kubectl.get("secrets,logins")) + kubectl.daemon.log
    stored = b"".join(path.read_bytes() for path in kedge.data_dir.rglob("*") if path.is_file())
    assert b"managedFields" in stored, "the journal cannot be searched"
    for text in [*values, *map(encoded, values)]:
        assert text not in shown and text.encode() not in stored


@BOTH_WAYS
def test_secrets_stay_secret_and_a_second_apply_changes_nothing(kedge, kubectl, sandbox, way):
    keys = secret(data={"a": encoded("first-value")}, stringData={"b": "second-value", "c": "third-value"})
    login = admin(password={"value": "inline-value"}, pin={"valueFrom": {"secretKeyRef": {"name": "keys", "key": "b"}}})
    kubectl.apply(keys, login, flags=way)
    kubectl.ready("login/admin")
    before = kubectl.get("secrets,logins")
    kubectl.apply(keys, login, flags=way)
    assert kubectl.diff(keys, login, flags=way, status=0) == []
    assert kubectl.get("secrets,logins") == before

    fewer = secret(stringData={"b": "second-value"})
    assert [line[:2] for line in kubectl.diff(fewer, flags=way, status=1)] == ["-a", "-c", "-g", "+g"]
    kubectl.apply(fewer, flags=way)
    assert list(kubectl.get("secret", "keys")["data"]) == ["b"]

    kubectl("annotate", "login/admin", "secret/keys", "note=hello")
    kubectl("edit", "login/admin", "secret/keys", KUBE_EDITOR="sed -i s/hello/again/")
    kubectl("replace", "-f", kedge.file(*kubectl.get("secrets,logins")["items"]))
    kubectl.ready("login/admin")
    assert (sandbox.resources()[ADMIN]["password"], len(sandbox.writes())) == ("inline-value", 1)
    assert_nowhere(kedge, kubectl, "first-value", "second-value", "third-value", "inline-value")


def test_create_secret(kedge, kubectl, sandbox):
    kubectl("create", "secret", "generic", "keys", "--from-literal=a=first-value", "--from-literal=b=", "--save-config")
    assert rows(kubectl("get", "secrets"))[1][:3] == ["keys", "Opaque", "2"]
    assert "Type:  Opaque" in kubectl("describe", "secret", "keys").out
    kubectl.apply(admin(password={"valueFrom": {"secretKeyRef": {"name": "keys", "key": "a"}}}))
    kubectl.ready("login/admin")
    assert sandbox.resources()[ADMIN]["password"] == "first-value"

    kubectl("patch", "secret", "keys", "-p", '{"stringData": {"c": "third-value"}, "data": {"b": null}}')
    stored = kubectl.get("secret", "keys")
    assert sorted(stored["data"]) == ["a", "c"]
    assert json.loads(stored["metadata"]["annotations"][LAST_APPLIED])["data"]["a"] == "(sensitive)"
    assert_nowhere(kedge, kubectl, "first-value", "third-value")


def test_server_side_apply_has_managers_conflicts_and_force(kubectl):
    as_ci = [*SERVER_SIDE, "--field-manager=ci"]
    kubectl.apply(retaining("orders", 600, labels={"team": "shop", "tier": "gold"}), flags=SERVER_SIDE)
    kubectl.apply(topic("orders", labels={"team": "shop", "build": "7"}), flags=as_ci)
    refused = kubectl.apply(retaining("orders", 900), flags=as_ci, status=1)
    assert 'conflict with "kubectl": .spec.messageRetentionDuration' in refused.err

    # A label that two have set goes only when both have dropped it.
    kubectl.apply(retaining("orders", 600), flags=SERVER_SIDE)
    assert kubectl.get("pubsubtopic", "orders")["metadata"]["labels"] == {"team": "shop", "build": "7"}
    kubectl.apply(retaining("orders", 900), flags=[*as_ci, "--force-conflicts"])
    stored = kubectl.get("pubsubtopic", "orders")
    assert (stored["spec"], "labels" in stored["metadata"]) == ({"messageRetentionDuration": "900s"}, False)
    assert managers_of(stored) == {"ci": {"f:spec": {"f:messageRetentionDuration": {}}}}


def test_each_file_takes_the_place_of_the_last_whichever_tool_applied_it(kedge, kubectl):
    def with_labels(names):
        return topic("orders", labels={name: "x" for name in names})

    def labels():
        return "".join(sorted(kubectl.get("pubsubtopic", "orders")["metadata"]["labels"]))

    kedge.apply(with_labels("abcde"))
    kubectl("label", "pubsubtopic", "orders", "z=x")
    assert "-e: x" in kubectl.diff(with_labels("abcd"), status=1)
    assert kubectl.apply(with_labels("abcd")).err == ""
    assert labels() == "abcdz"
    assert kubectl.apply(with_labels("abc"), flags=SERVER_SIDE).err == ""
    assert labels() == "abcz"
    assert sorted(managers_of(kubectl.get("pubsubtopic", "orders"))) == ["kubectl", "kubectl-label"]
    kubectl.apply(topic("orders"))
    assert labels() == "z"
    kedge.apply(with_labels("ab"))
    assert labels() == "ab"
    kubectl.apply(with_labels("a"), flags=SERVER_SIDE)
    assert labels() == "a"


@BOTH_WAYS
@pytest.mark.parametrize("dump_by", ["kedge", "kubectl"])
def test_the_first_file_after_a_dump_clears_nothing_and_an_edit_is_no_such_file(kedge, kubectl, sandbox, way, dump_by):
    live = {"name": TOPICS + "orders", "messageRetentionDuration": "600s", "labels": {"team": "shop"}}
    sandbox.put(TOPICS + "orders", live)
    sparse = topic("orders", labels={"team": "shop"})
    dump = retaining("orders", 600, labels={"team": "shop"}, annotations={LAST_APPLIED: json.dumps(sparse)})
    dump["metadata"].update(uid="00000000-0000-4000-8000-000000000000", resourceVersion="12345")
    dump["status"] = {"conditions": [{"type": "Ready", "status": "True"}]}
    kedge.apply(dump) if dump_by == "kedge" else kubectl.apply(dump, flags=way)
    kubectl("annotate", "pubsubtopic", "orders", "note=hello")
    kubectl.ready("pubsubtopic/orders")

    kubectl.apply(sparse, flags=way)
    kubectl.ready("pubsubtopic/orders")
    assert "spec" not in kubectl.get("pubsubtopic", "orders")
    assert sandbox.writes() == []

    kubectl("annotate", "pubsubtopic", "orders", "note-")
    kubectl.apply(topic("orders"), flags=way)
    kubectl.ready("pubsubtopic/orders")
    live = sandbox.resources()[TOPICS + "orders"]
    assert (live["messageRetentionDuration"], live.get("labels", {})) == ("600s", {})


@pytest.mark.parametrize(
    "words, env",
    [(["apply", "set-last-applied", "--create-annotation"], {}), (["apply"], {"KUBECTL_COMMAND_HEADERS": "false"})],
    ids=["set-last-applied", "no-headers"],
)
def test_no_value_of_a_dump_outlasts_the_file_that_replaces_it(kedge, kubectl, sandbox, words, env):
    sandbox.put(TOPICS + "orders", {"name": TOPICS + "orders", "messageRetentionDuration": "600s"})
    kedge.apply({**retaining("orders", 600), "status": {"conditions": [{"type": "Ready", "status": "True"}]}})
    kubectl(*words, "-f", kedge.file(topic("orders")), **env)
    kubectl("annotate", "pubsubtopic", "orders", "by=hand")
    sparse = topic("orders", annotations={"by-file": "too"})
    kubectl("apply", "-f", kedge.file(sparse), **env)
    kubectl.ready("pubsubtopic/orders")
    assert kubectl.get("pubsubtopic", "orders")["metadata"]["annotations"].keys() >= {"by", "by-file"}

    kedge.apply(sparse)
    assert sandbox.writes() == []
