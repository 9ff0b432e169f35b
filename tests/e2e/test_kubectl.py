"""Each verb of the real kubectl."""

import pytest
import yaml

from kubectl import Kubectl, rows
from manifests import PUBSUB, TOPICS, commitment, manifest, names_in, retaining, topic
from own_kind import WITH_KIND
from programs import wait_until


@pytest.fixture
def kubectl(kedge):
    return Kubectl(kedge, *WITH_KIND)


def test_api_resources_version_and_explain(kedge, kubectl):
    listed = {row[-1]: row for row in rows(kubectl("api-resources", "--no-headers"))}
    kinds = {kind["kind"] for kind in kedge("kinds", "-o", "json").json["kinds"]}
    assert set(listed) == kinds | {"Event", "Namespace", "ProviderConfig", "Secret"}
    assert listed["Login"] == ["logins", "example.test/v1", "true", "Login"]
    assert listed["CloudSQLInstance"][-2] == "false"
    assert "+kedge-" in kubectl("version", "-o", "json").json["serverVersion"]["gitVersion"]

    assert "messageRetentionDuration\t<string>" in kubectl("explain", "pubsubtopic.spec").out
    assert "secretKeyRef" in kubectl("explain", "logins", "--recursive").out
    assert "stringData\t<map[string]string>" in kubectl("explain", "secret").out


def test_apply_diff_wait_and_delete(kedge, kubectl, sandbox):
    first = retaining("orders", 600, labels={"team": "shop", "tier": "gold"})
    assert "+name: orders" in kubectl.diff(first, status=1)
    assert "created (server dry run)" in kubectl.apply(first, flags=["--dry-run=server"]).out
    assert not kubectl.daemon.conditions()

    assert kubectl.apply(first).out.endswith("/orders created\n")
    kubectl.ready("pubsubtopic/orders")
    assert kubectl.apply(first).out.endswith("/orders unchanged\n")
    assert kubectl.diff(first, status=0) == []

    second = retaining("orders", 900, labels={"team": "shop"})
    assert kubectl.diff(second, status=1) == [
        "-generation: 1",
        "+generation: 2",
        "-tier: gold",
        "-messageRetentionDuration: 600s",
        "+messageRetentionDuration: 900s",
    ]
    assert kubectl.apply(second).out.endswith("/orders configured\n")
    kubectl("wait", "pubsubtopic/orders", "--for=jsonpath={.status.observedGeneration}=2")
    kubectl.ready("pubsubtopic/orders")
    live = sandbox.resources()[TOPICS + "orders"]
    assert (live["labels"], live["messageRetentionDuration"]) == ({"team": "shop"}, "900s")

    kubectl("delete", "pubsubtopic", "orders", "--dry-run=server")
    assert "deletionTimestamp" not in kubectl.get("pubsubtopic", "orders")["metadata"]
    kubectl("delete", "pubsubtopic", "orders")
    assert sandbox.resources() == {}
    assert len(sandbox.writes()) == 3


def test_delete_and_wait_last_until_the_resource_is_gone(kedge, kubectl, sandbox):
    kedge.apply(topic("orders"))
    kedge("pause", "pubsubtopic", "orders", "--reason", "a test")
    deleting = kubectl.start("delete", "pubsubtopic", "orders")
    waiting = kubectl.start("wait", "--for=delete", "--timeout=100s", "pubsubtopic/orders", "-v=6")
    deleting.await_log("deleted")
    waiting.await_log("watch=true")
    assert "deletionTimestamp" in kubectl.get("pubsubtopic", "orders")["metadata"]
    assert deleting.process.poll() is None and waiting.process.poll() is None
    kedge("resume", "pubsubtopic", "orders")
    deleting.await_exit()
    waiting.await_exit()
    assert sandbox.resources() == {}


def test_mistakes_and_warnings_reach_the_user(kubectl):
    assert "spec.retention: unknown field" in kubectl.apply(topic("typo", retention="600s"), status=1).err
    odd = topic("odd", annotations={"cnrm.cloud.google.com/blueprint": "x"})
    assert "Warning: metadata.annotations[" in kubectl.apply({"apiVersion": "v1", "kind": "List", "items": [odd]}).err
    assert 'no matches for kind "ConfigMap"' in kubectl.apply(manifest("v1", "ConfigMap", "c"), status=1).err
    assert "--type merge" in kubectl("patch", "pubsubtopic", "odd", "-p", "{}", status=1).err
    assert "not a known field selector" in kubectl("get", "pubsubtopics", "--field-selector=spec.a=b", status=1).err


def test_get(kedge, kubectl):
    kedge.apply(topic("orders", labels={"team": "shop"}), topic("drafts"), topic("clicks", namespace="data"))
    table = rows(kubectl("get", "pubsubtopics"))
    assert table[0] == ["NAME", "AGE", "READY", "STATUS", "STATUS", "AGE"]
    assert [(row[0], row[2], row[3]) for row in table[1:]] == [(name, "True", "UpToDate") for name in ("drafts", "orders")]
    assert rows(kubectl("get", "pubsubtopic", "orders", "-o", "wide"))[1][5] == TOPICS + "orders"
    everywhere = rows(kubectl("get", "pubsubtopics", "-A", "--chunk-size=1", "--no-headers"))
    assert [row[:2] for row in everywhere] == [["data", "clicks"], ["default", "drafts"], ["default", "orders"]]
    assert rows(kubectl("get", "pubsubtopics", "-l", "team in (shop)", "--show-labels"))[1][::5] == ["orders", "team=shop"]
    assert names_in(kubectl.get("gcp", "-A", "-l", "!team")) == ["clicks", "drafts"]

    watching = kubectl.start("get", "pubsubtopics", "-w", "--output-watch-events")
    watching.await_log("ADDED +orders")
    kedge.apply(topic("later"))
    watching.await_log(r"MODIFIED +later +\w+ +True +UpToDate")
    kedge("delete", "pubsubtopic", "drafts")
    watching.await_log("DELETED +drafts")


def test_describe_and_events_tell_of_writes_drift_and_failures(kedge, kubectl, sandbox):
    kedge.apply(retaining("orders", 600), topic("other"))
    watching = kubectl.start("get", "events", "-w")
    watching.await_log("pubsubtopic/other")
    sandbox.patch(TOPICS + "orders", {"messageRetentionDuration": "700s"})
    kubectl("annotate", "pubsubtopic", "orders", "note=again")
    watching.await_log("Writing +pubsubtopic/orders +Sent an update of spec.messageRetentionDuration, to repair drift")
    kubectl.apply(retaining("short", 1))
    watching.await_log("Warning +UpdateFailed +pubsubtopic/short")

    events = kubectl("describe", "pubsubtopic", "orders").out.split("\nEvents:\n")[1]
    reasons = [line.split()[1] for line in events.splitlines()[2:]]
    assert reasons[:4] == ["Writing", "UpToDate", "DriftFound", "Writing"]
    warnings = rows(kubectl("get", "events", "-A", "--field-selector=type=Warning", "--chunk-size=1", "--no-headers"))
    assert [row[3:5] for row in warnings[:2]] == [["DriftFound", "pubsubtopic/orders"], ["UpdateFailed", "pubsubtopic/short"]]


def test_edit_patch_label_annotate_and_replace(kedge, kubectl, sandbox):
    kedge.apply(retaining("orders", 600))
    sandbox.patch(TOPICS + "orders", {"labels": {"theirs": "stays"}})

    def settled():
        kubectl.ready("pubsubtopic/orders")
        live = sandbox.resources()[TOPICS + "orders"]
        return live["messageRetentionDuration"], live["labels"], len(sandbox.writes())

    kubectl("annotate", "pubsubtopic", "orders", "note=hello")
    assert settled() == ("600s", {"theirs": "stays"}, 1)
    kubectl("label", "pubsubtopic", "orders", "team=shop")
    assert settled() == ("600s", {"theirs": "stays", "team": "shop"}, 2)
    kubectl("edit", "pubsubtopic", "orders", KUBE_EDITOR="sed -i s/600s/700s/")
    assert settled()[::2] == ("700s", 3)
    kubectl("patch", "pubsubtopic", "orders", "--type=merge", "-p", '{"spec": {"messageRetentionDuration": "800s"}}')
    assert settled()[::2] == ("800s", 4)
    kubectl("patch", "pubsubtopic", "orders", "--type=json", "-p", '[{"op": "remove", "path": "/metadata/labels/team"}]')
    assert settled() == ("800s", {"theirs": "stays"}, 5)
    kubectl("replace", "-f", kedge.file(kubectl.get("pubsubtopic", "orders")))

    # Nothing else has found its way into the manifest.
    assert "unchanged" in kedge.apply(retaining("orders", 800, annotations={"note": "hello"})).out
    assert len(sandbox.writes()) == 5


def test_create_namespace_and_kustomize(kedge, kubectl):
    kubectl("create", "namespace", "shop")
    kubectl("label", "namespace", "shop", "team=shop")
    assert rows(kubectl("get", "ns", "-l", "team=shop"))[1][:2] == ["shop", "Active"]
    assert "team=shop" in kubectl("describe", "namespace", "shop").out

    kedge.write("base/topic.yaml", yaml.safe_dump(topic("orders")))
    generated = [{"name": "keys", "literals": ["a=b"], "options": {"disableNameSuffixHash": True}}]
    settings = {"resources": ["topic.yaml"], "namespace": "shop", "namePrefix": "eu-", "secretGenerator": generated}
    kedge.write("base/kustomization.yaml", yaml.safe_dump(settings))
    kubectl("apply", "-k", "base")
    assert names_in(kubectl.get("pubsubtopics,secrets", "-n", "shop")) == ["eu-keys", "eu-orders"]
    assert "still holds objects" in kubectl("delete", "namespace", "shop", status=1).err


def test_a_prune_takes_only_what_kubectl_applied_and_a_purchase_needs_consent(kedge, kubectl, sandbox):
    purchase = commitment("slots")
    kinds = [f"{PUBSUB}/PubSubTopic", f"{purchase['apiVersion']}/{purchase['kind']}"]
    prune = ["--prune", "--all", *(f"--prune-allowlist={kind}" for kind in kinds)]
    kedge.apply(topic("foreign"))
    kubectl.apply(topic("kept"), topic("dropped"), purchase)

    refused = kubectl.apply(topic("kept"), flags=prune, status=1)
    assert "dropped pruned" in refused.out
    assert "is a purchase" in refused.err and "kedge/allow-destroy" in refused.err
    assert "is a purchase" in kubectl("replace", "--force", "-f", kedge.file(purchase), status=1).err
    assert "deletionTimestamp" not in kubectl.get(purchase["kind"], "slots")["metadata"]

    kubectl("annotate", purchase["kind"], "slots", "kedge/allow-destroy=spec")
    assert "slots pruned" in kubectl.apply(topic("kept"), flags=prune).out
    wait_until(lambda: "dropped" not in kubectl.daemon.conditions(), "the topic to go")
    assert names_in(kubectl.get("pubsubtopics")) == ["foreign", "kept"]


def test_a_forced_apply_of_a_refused_change_deletes_nothing(kedge, kubectl, sandbox):
    keys = {**manifest("v1", "Secret", "keys"), "stringData": {"a": "first-value"}}
    kubectl.apply(topic("orders"), keys)
    kubectl.ready("pubsubtopic/orders")
    for wrong in (topic("orders", retention="600s"), topic("orders", resourceID="moved"), {**keys, "imutable": True}):
        assert "does not let --force delete" in kubectl.apply(wrong, flags=["--force"], status=1).err
    assert ["deletionTimestamp" in item["metadata"] for item in kubectl.get("pubsubtopics,secrets")["items"]] == [False] * 2
    assert len(sandbox.writes()) == 1

    prune = ["--prune", "--all", f"--prune-allowlist={PUBSUB}/PubSubTopic"]
    assert "orders pruned" in kubectl.apply(topic("other"), flags=prune).out
