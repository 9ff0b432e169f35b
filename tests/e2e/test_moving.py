"""The cut-over of docs/moving.md, `kedge drift`, `kedge sync` and --skip-unsupported."""

import json
import re

import pytest
import yaml

import cluster
from cluster import CNRM, SPACE, as_dumped, last_call, listed, of_group, writes
from kubectl import Kubectl
from manifests import COMMITMENTS, PROJECT, TOPICS, commitment, manifest, retaining, subscription, topic
from programs import wait_until

UNLIMITED = ["--rate-limit", "off"]


def drift(kedge, *words, status=0):
    return {entry["name"]: entry for entry in kedge("drift", *words, "-o", "json", status=status).json["resources"]}


def by_apply(kedge, daemon, folder):
    kedge("apply", "-f", folder)


def by_apply_while_observing(kedge, daemon, folder):
    kedge("apply", "-f", folder)
    kedge("drift", "--exit-code")
    daemon.stop()
    kedge.serve(*UNLIMITED)


def by_folder(kedge, daemon, folder):
    daemon.stop()
    config = kedge.file({"manifestsSettle": "40ms"})
    daemon = kedge.serve("--config", config, "--manifests", folder, *UNLIMITED)
    wait_until(lambda: daemon.api("GET", "/kedge/v1/folder")[1]["state"] == "good", "the folder to be taken")


def by_kubectl(kedge, daemon, folder, *flags):
    daemon.stop()
    Kubectl(kedge, *UNLIMITED)("apply", "-f", folder, *flags)


def by_kubectl_on_the_server(kedge, daemon, folder):
    by_kubectl(kedge, daemon, folder, "--server-side")


HAND_OVERS = [by_apply, by_apply_while_observing, by_folder, by_kubectl, by_kubectl_on_the_server]


@pytest.mark.parametrize("hand_over", HAND_OVERS)
def test_the_cut_over_makes_no_write(kedge, sandbox, hand_over):
    dump = cluster.build(kedge, sandbox)
    began, before = last_call(sandbox), sandbox.resources()
    text = json.dumps(dump, indent=4) if hand_over is by_apply else yaml.safe_dump(dump)

    daemon = kedge.serve("--mode", "observe", *UNLIMITED)
    kedge("apply", "-f", "-", stdin=text)
    resources = [item for item in dump["items"] if item["kind"] not in ["Namespace", "Secret", "ProviderConfig"]]
    assert f"0 unknown, {len(resources)} clean" in kedge("drift", "--exit-code").out
    if hand_over is not by_apply_while_observing:
        daemon.stop()
        daemon = kedge.serve(*UNLIMITED)
        kedge("sync", "--wait")

    hand_over(kedge, daemon, kedge.write("git/all.yaml", yaml.safe_dump_all(cluster.from_git())).parent)
    kedge("sync", "--wait")
    assert writes(sandbox, began) == []
    assert sandbox.resources() == before

    # What only the dump had is nobody's now, and what git has is enforced.
    sandbox.patch(TOPICS + "orders", {"messageRetentionDuration": "900s", "labels": {"team": "other"}})
    kedge("sync", "pubsubtopic", "orders", "-n", SPACE, "--wait")
    orders = sandbox.resources()[TOPICS + "orders"]
    assert orders["labels"] == {"team": "shop", "managed-by-cnrm": "true"}
    assert orders["messageRetentionDuration"] == "900s"

    # The way back.
    moved = last_call(sandbox)
    kedge("delete", "-f", "-", "--abandon", "--wait", stdin=kedge("get", "-A", "-o", "yaml").out)
    assert writes(sandbox, moved) == []
    kedge.replay("--verify")


def ready(status):
    return {"conditions": [{"type": "Ready", "status": status}]}


def test_until_it_is_enforced_the_newest_dump_says_whether_a_password_is_set(kedge, daemon, sandbox):
    small = {"tier": "db-g1-small"}
    db = of_group("sql", "SQLInstance", "db", region="us-west2", databaseVersion="POSTGRES_16", settings=small)

    def user(password):
        return of_group("sql", "SQLUser", "app", instanceRef={"name": "db"}, password={"value": password})

    kedge.apply(db, user("first-password"))
    daemon.stop()
    kedge.data_dir.rename(kedge.folder / "cluster")
    began = last_call(sandbox)

    daemon = kedge.serve("--mode", "observe", *UNLIMITED)
    kedge("apply", "-f", kedge.file(db, as_dumped(user("first-password"), ready("False"))))
    daemon.await_reason("app", "Drifted")
    for status, state in [("True", "clean"), ("False", "drifted"), ("True", "clean")]:
        kedge("apply", "-f", kedge.file(as_dumped(user("first-password"), ready(status))))
        assert drift(kedge)["app"]["state"] == state
    for observed, state in [(cluster.GENERATION - 1, "drifted"), (cluster.GENERATION, "clean")]:
        dump = as_dumped(user("first-password"), {**ready("True"), "observedGeneration": observed})
        kedge("apply", "-f", kedge.file(dump))
        assert drift(kedge)["app"]["state"] == state
    daemon.stop()
    kedge.serve(*UNLIMITED)
    kedge("sync", "--wait")
    assert writes(sandbox, began) == []

    kedge.apply(as_dumped(user("second-password"), ready("True")))
    assert len(writes(sandbox, began)) == 1
    kedge.replay("--verify")


def test_a_status_may_name_the_project_by_its_number(kedge, daemon, sandbox):
    kedge.apply(commitment("base"))
    kedge("delete", "-f", kedge.file(commitment("base")), "--abandon", "--wait")
    began = last_call(sandbox)
    name = COMMITMENTS.replace(PROJECT, "123456789012") + "base"
    kedge.apply(as_dumped(commitment("base"), {"name": name, **ready("True")}))
    assert writes(sandbox, began) == []
    another = cluster.filled(commitment("base"), {"spec": {"resourceID": "another"}})
    assert "identity cannot change" in kedge.apply(another, status=1).err


def test_drift_shows_each_field_with_its_own_time(kedge, sandbox):
    sandbox.put(TOPICS + "orders", {"messageRetentionDuration": "900s", "labels": {"team": "shop"}})
    sandbox.put(TOPICS + "fine", {})
    daemon = kedge.serve("--mode", "observe", *UNLIMITED)
    grant = {"resourceRef": {"kind": "PubSubTopic", "name": "fine"}, "role": "roles/viewer", "member": "user:a@b.c"}
    documents = [retaining("orders", 600, labels={"team": "shop"}), topic("fine"), retaining("new", 700, namespace="b")]
    kedge("apply", "-f", kedge.file(*documents, of_group("iam", "IAMPolicyMember", "ann", **grant)))
    daemon.await_reason("orders", "Drifted")
    (first,) = drift(kedge)["orders"]["changes"]
    assert first == {"path": "spec.messageRetentionDuration", "from": "900s", "to": "600s", "since": first["since"]}

    sandbox.patch(TOPICS + "orders", {"labels": {"team": "other"}})
    kedge("sync", "pubsubtopic", "orders", "--wait", status=1)
    found = drift(kedge, "--exit-code", status=3)
    label, retention = found["orders"]["changes"]
    assert retention == first
    assert [label["since"]] == [event["time"] for event in kedge.history("pubsubtopic", "orders", "drift")][1:]
    assert found["orders"]["since"] == first["since"] != label["since"]
    states = {name: entry["state"] for name, entry in found.items()}
    assert states == {"orders": "drifted", "fine": "clean", "new": "missing", "ann": "drifted"}
    assert found["new"]["changes"] == [{"path": "spec.messageRetentionDuration", "from": None, "to": "700s"}]
    assert found["ann"]["changes"][0]["to"] == "user:a@b.c"

    assert drift(kedge, "-n", "b").keys() == {"new"}
    assert drift(kedge, "iampolicymembers", "-A").keys() == {"ann"}
    kedge("drift", "pubsubtopic", "fine", "--exit-code")
    assert "not found" in kedge("drift", "pubsubtopic", "new", status=1).err
    assert f'~ spec.messageRetentionDuration: "900s" -> "600s"   since {first["since"]}' in kedge("drift").out
    assert writes(sandbox) == []


def test_drift_never_takes_what_it_could_not_read_for_clean(kedge, daemon, sandbox):
    grant = {"resourceRef": {"kind": "PubSubTopic", "name": "denied"}, "role": "roles/viewer", "member": "user:a@b.c"}
    kedge.apply(topic("denied"), topic("paused"), of_group("iam", "IAMPolicyMember", "ann", **grant))
    kedge("apply", "-f", kedge.file(topic("paused", annotations={"kedge/mode": "paused"}), subscription("lost", "no")))
    sandbox.fault(path="/topics/denied", status=403, count=-1, message="Not for you")
    found = drift(kedge, "--exit-code", status=1)
    assert {name: entry["state"] for name, entry in found.items()} == dict.fromkeys(
        ["denied", "paused", "lost", "ann"], "unknown"
    )
    assert "Not for you" in found["denied"]["reason"]


def test_drift_looks_past_an_objects_own_mode_and_shows_no_secret(kedge, daemon, sandbox):
    small = {"tier": "db-g1-small"}
    db = of_group("sql", "SQLInstance", "db", region="us-west2", databaseVersion="POSTGRES_16", settings=small)
    user = {"instanceRef": {"name": "db"}, "password": {"value": "first-password"}}
    kedge.apply(db, of_group("sql", "SQLUser", "app", **user))
    began = last_call(sandbox)
    user |= {"password": {"value": "second-password"}, "annotations": {"kedge/mode": "observe"}}
    kedge.apply(of_group("sql", "SQLUser", "app", **user), status=1)
    app = drift(kedge)["app"]
    assert (app["state"], app["mode"], app["changes"][0]["to"]) == ("drifted", "observe", "(sensitive)")
    assert "-password" not in json.dumps(app) + kedge("drift").out
    assert writes(sandbox, began) == []


def test_sync_reads_only_what_it_names(kedge, sandbox):
    kedge.serve("--resync", "0")
    names = ["one", "two", "three"]
    kedge.apply(retaining("one", 600), retaining("two", 600, namespace="b"), retaining("three", 600, namespace="c"))
    for name in names:
        sandbox.patch(TOPICS + name, {"messageRetentionDuration": "900s"})
    for count, words in enumerate([["pubsubtopic", "one"], ["-n", "b"], []], 1):
        kedge("sync", *words, "--wait")
        repaired = [name for name in names if sandbox.resources()[TOPICS + name]["messageRetentionDuration"] == "600s"]
        assert repaired == names[:count]
    assert len(kedge.history("pubsubtopic", "one", "sync")) == 2
    assert "not found" in kedge("sync", "pubsubtopic", "two", status=1).err


def test_what_is_unsupported_is_left_out_with_all_that_needs_it(kedge, daemon, sandbox):
    def grant(name, /, **target):
        return of_group("iam", "IAMPolicyMember", name, resourceRef=target, role="roles/viewer", member="user:a@b.c")

    left_out = [
        of_group("iam", "IAMServiceAccountKey", "key"),
        of_group("bigquery", "BigQueryJob", "load"),
        of_group("core", "ConfigConnectorContext", "context", actuationMode="Paused"),
        manifest("gcp.upbound.io/v1beta1", "ProviderConfig", "upbound", projectID="x"),
        of_group("apigee", "ApigeeEnvgroup", "group", organizationRef={"name": "shop"}),
        of_group("pubsub", "PubSubSchema", "schema", type="AVRO", newerField=1),
        topic("typed", schemaSettings={"schemaRef": {"name": "schema"}}),
        subscription("reader", "typed"),
        grant("on-typed", kind="PubSubTopic", name="typed"),
        grant("on-attestor", kind="BinaryAuthorizationAttestor", external="projects/p/attestors/a"),
    ]
    file = kedge.file(listed([as_dumped(document) for document in [*left_out, topic("orders")]]))
    assert "IAMServiceAccountKey" in kedge("apply", "-f", file, status=1).err
    direct = ["plan", "--direct", *kedge.cloud_flags()]
    for command in [["validate"], ["plan"], direct, ["apply", "--wait"]]:
        said = kedge(*command, "-f", file, "--skip-unsupported").err
        for document in left_out:
            assert f"{document['kind']} {document['metadata']['name']}: left out: " in said
        assert "reader: left out: it refers to PubSubTopic typed" in said
        assert "orders: left out" not in said
    assert daemon.conditions().keys() == {"orders"}
    assert len(kedge("plan", "-f", file, "--skip-unsupported", "-o", "json").json["leftOut"]) == len(left_out)


def test_what_a_cluster_took_and_kedge_cannot_does_not_hold_up_the_rest(kedge, daemon):
    lease = {CNRM + "management-conflict-prevention-policy": "resource"}
    from_file = {"source": "Filesystem", "fs": {"path": "/key.json"}}
    small = {"region": "us-west2", "settings": {"tier": "db-g1-small"}}
    left_out = {
        "no PubSubTopic of acme.org": manifest("acme.org/v1", "PubSubTopic", "orders", size="small"),
        "spec.newerField: unknown field": topic("newer", newerField=1),
        "refers to PubSubTopic newer": subscription("reader", "newer"),
        "takes no lease": manifest("v1", "Namespace", "leased", annotations=lease),
        "refers to Namespace leased": topic("inside", namespace="leased"),
        "spec.credentials.source": manifest(
            "gcp.crossplane.io/v1beta1", "ProviderConfig", "default", projectID="p", credentials=from_file
        ),
        "refers to ProviderConfig default": manifest(
            "database.gcp.crossplane.io/v1beta1", "CloudSQLInstance", "legacy", forProvider=small
        ),
    }
    kept = [topic("orders"), subscription("billing", "orders")]
    file = kedge.file(listed([as_dumped(each) for each in [*left_out.values(), *kept]]))
    kedge("apply", "-f", file, status=1)
    for command in ["validate", "apply"]:
        said = kedge(command, "-f", file, "--skip-unsupported").err
        for reason, document in left_out.items():
            assert re.search(f"{document['kind']} {document['metadata']['name']}: left out: .*{reason}", said)
    assert daemon.conditions().keys() == {"orders", "billing"}


@pytest.mark.parametrize("command", ["validate", "apply"])
def test_a_mistake_is_never_skipped(kedge, daemon, command):
    lacking = of_group("spanner", "SpannerInstance", "first")
    for wrong, complaint in [
        ({**topic("t"), "kind": "PubSubTopik"}, 'did you mean "PubSubTopic"'),
        (manifest("v1", "Secrets", "s"), 'did you mean "Secret"'),
        (manifest("gcp.crosplane.io/v1beta1", "ProviderConfig", "p"), "is not a version of this kind"),
        ({**topic("t"), "apiVersion": "storage.cnrm.cloud.google.com/v1beta1"}, "is not a version of this kind"),
        (as_dumped(topic("t", annotations={"kedge/mode": "obsrve"})), 'did you mean "observe"'),
        (as_dumped(manifest("v1", "Namespase", "shop")), 'did you mean "Namespace"'),
        (topic("t", messageRetentionDurtion="600s"), "unknown field"),
        (of_group("bigquery", "BigQueryDataset", "d", projectRef={"name": "p"}, colour="red"), "unknown field"),
    ]:
        said = kedge(command, "-f", kedge.file(lacking, topic("fine"), wrong), "--skip-unsupported", status=1).err
        (line,) = [line for line in said.splitlines() if complaint in line]
        assert f"{wrong['kind']} {wrong['metadata']['name']}:" in line
    assert daemon.conditions() == {}


def test_what_the_cluster_was_deleting_is_neither_made_nor_deleted(kedge, daemon, sandbox):
    sandbox.put(TOPICS + "going", {})
    items = [as_dumped(each) for each in [topic("going"), manifest("v1", "Namespace", "old"), topic("kept")]]
    for item in items[:2]:
        item["metadata"] |= {"deletionTimestamp": "2030-01-01T00:00:00Z", "deletionGracePeriodSeconds": 0}
    items.append(as_dumped(topic("inside", namespace="old")))
    said = kedge("apply", "-f", kedge.file(listed(items)), "--wait").err
    assert "PubSubTopic going: left out: it was being deleted" in said
    assert "PubSubTopic inside: left out: its Namespace was being deleted" in said
    file = kedge.file(listed(items), subscription("reader", "going"))
    assert "reader: left out: it refers to" in kedge("apply", "-f", file, "--skip-unsupported").err
    assert daemon.conditions().keys() == {"kept"}
    assert sandbox.resources().keys() == {TOPICS + "going", TOPICS + "kept"}
