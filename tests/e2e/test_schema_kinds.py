"""`kedge schema crd`, `json`, `explain` and `reference`."""

import json

import pytest
import yaml
from jsonschema import Draft7Validator

from programs import ROOT, environment, program, run

TOPIC = {"apiVersion": "pubsub.cnrm.cloud.google.com/v1beta1", "kind": "PubSubTopic", "metadata": {"name": "orders"}}


@pytest.fixture
def schema(folder):
    return lambda *words, status=0: run([program("kedge"), "schema", *words], environment(folder), status)


def own_kind(folder, old, new):
    text = (ROOT / "reconcilers/catalog/pubsub/PubSubTopic.txtpb").read_text()
    text = text.replace("PubSubTopic", "Queue").replace("pubsubtopic", "queue")
    (folder / "Queue.txtpb").write_text(text.replace(old, new))
    return "--kinds-dir", folder


def test_crds_of_all_kinds_or_of_those_named(schema, folder):
    listed = run([program("kedge"), "kinds", "-o", "json"], environment(folder)).json["kinds"]
    crds = {crd["spec"]["names"]["kind"]: crd for crd in schema("crd", "-o", "json").json["items"]}
    assert set(crds) == {kind["kind"] for kind in listed}
    assert crds["CloudSQLInstance"]["spec"]["scope"] == "Cluster"
    named = yaml.safe_load_all(schema("crd", "gcppubsubtopic", "postgresteams", "PubSubTopic").out)
    assert list(named) == [crds["PubSubTopic"], crds["PostgresTeam"]]
    schema("crd", "sqluser", "--out", "crds")
    assert yaml.safe_load((folder / "crds/SQLUser.yaml").read_text()) == crds["SQLUser"]


def test_a_kind_of_ones_own(schema, folder):
    flags = own_kind(folder, '"v1beta1"', '"v2"')
    assert schema("crd", "queue", "-o", "json", *flags).json["spec"]["versions"][0]["name"] == "v2"
    assert "kmsKeyName" in schema("explain", "queue.kmsKeyRef", *flags).out
    flags = own_kind(folder, '"v1beta1"', '"v2/../../x"')
    assert "Queue: versions: " in schema("json", "--out", "schemas", *flags, status=1).err
    assert not (folder / "schemas").exists()


@pytest.mark.parametrize(
    "words, said",
    [
        (["crd", "pubsubtopik"], 'did you mean "PubSubTopic"?'),
        (["json", "Secret"], "has no schema"),
        (["explain", "sqlinstance.spec.setings"], 'did you mean "settings"?'),
        (["explain", ""], "unknown kind"),
        (["reference", "--out", "/dev/null/pages"], "/dev/null/pages: Not a directory"),
    ],
)
def test_errors(schema, words, said):
    done = schema(*words, status=1)
    assert said in done.err and not done.out


def test_json_schema_takes_the_examples_and_shows_slips(schema):
    made = schema("json").json
    Draft7Validator.check_schema(made)
    judge = Draft7Validator(made)
    files = sorted((ROOT / "docs/examples").rglob("*.yaml"))
    examples = [each for file in files for each in yaml.safe_load_all(file.read_text()) if each]
    assert examples
    for manifest in [TOPIC, *examples]:
        judge.validate(manifest)
    for slip in [
        {"kind": "PubSubTopik"},
        {"apiVersion": "pubsub.cnrm.cloud.google.com/v9"},
        {"sepc": {}},
        {"metadata": {"name": "orders", "lables": {}}},
        {"spec": {"messageRetentionDurtion": "600s"}},
        {"spec": {"messageRetentionDuration": "10m"}},
        {"spec": {"kmsKeyRef": {}}},
        {"spec": {"schemaSettings": {"encoding": "JSN", "schemaRef": {"name": "order"}}}},
    ]:
        assert not judge.is_valid({**TOPIC, **slip}), slip


def test_json_schema_files_are_where_kubeconform_looks(schema, folder):
    schema("json", "pubsubtopic", "postgresteam", "--out", "schemas")
    files = {str(file.relative_to(folder / "schemas")): file for file in folder.rglob("*.json")}
    topic = "pubsub.cnrm.cloud.google.com/pubsubtopic_v1beta1.json"
    assert set(files) == {"all.json", topic, "acid.zalan.do/postgresteam_v1.json"}
    judge = Draft7Validator(json.loads(files[topic].read_text()))
    assert judge.is_valid(TOPIC) and not judge.is_valid({**TOPIC, "kind": "PubSubSchema"})


def test_the_status_that_a_daemon_gives_is_in_the_crd(schema, kedge, daemon):
    kedge("apply", "-f", ROOT / "docs/examples/stack", "--wait")
    crds = {crd["spec"]["names"]["kind"]: crd for crd in schema("crd", "-o", "json").json["items"]}

    def closed(part):
        fields = {name: closed(inner) for name, inner in part.get("properties", {}).items()}
        is_open = not fields or part.get("x-kubernetes-preserve-unknown-fields", False)
        return {"additionalProperties": is_open, **part, "properties": fields}

    objects = [each for each in kedge("get", "-A", "-o", "json").json["items"] if each["kind"] in crds]
    assert objects
    for each in objects:
        whole = crds[each["kind"]]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        Draft7Validator(closed(whole["properties"]["status"])).validate(each["status"])


def test_explain(schema):
    field = schema("explain", "sqlinstances.sql.cnrm.cloud.google.com.spec.settings.diskSize", "-o", "json").json
    assert (field["type"], field["apiField"]) == ("integer", "settings.dataDiskSizeGb")
    assert field["behaviour"]["growsOnly"] and field["behaviour"]["onRemoval"] == "kept"
    text = schema("explain", "PubSubSubscription.spec.topicRef").out
    assert all(word in text for word in ("reference, required", "Immutable", "PubSubTopic", "external"))
    assert "map of list of string" in schema("explain", "PostgresTeam.spec.additionalTeams").out


def test_the_reference_pages_are_up_to_date(schema, folder):
    schema("reference", "--out", "pages")
    folders = folder / "pages", ROOT / "docs/reference"
    made, kept = ({file.name: file.read_text() for file in each.iterdir()} for each in folders)
    stale = sorted(name for name in made.keys() | kept.keys() if made.get(name) != kept.get(name))
    assert not stale, "run: rm -r docs/reference && build/bin/kedge schema reference --out docs/reference"
