"""`kedge schema diff` and `kedge schema check`."""

import json

import pytest
import yaml

from manifests import manifest, topic
from own_kind import KINDS_DIR, WITH_KIND, admin

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
SIZE = {"type": "integer", "maximum": 9}


@pytest.fixture
def sandbox_flags():
    return WITH_KIND


def crd(kind="Box", **fields):
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": kind, "plural": kind.lower() + "s"}
    spec = {"group": "example.test", "scope": "Namespaced", "names": names, "versions": [version]}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", names["plural"] + ".example.test", **spec)


def box(name, version="v1", **fields):
    return manifest(f"example.test/{version}", "Box", name, **fields)


def dump(*items):
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4)


def check(kedge, definition, *flags, **expected):
    return kedge("schema", "check", "--crd", kedge.file(definition), *flags, **expected)


def paths_in(result):
    return {each["name"]: [problem["path"] for problem in each["problems"]] for each in result["refused"]}


def test_check_lists_each_refused_object_with_its_place(kedge):
    file = kedge.file(box("big", namespace="shop", size=10), box("fine", size=9), topic("t"), box("old", "v0"))
    assert check(kedge, crd(size=SIZE), "-f", file, status=1).out.splitlines() == [
        f"{file}:7: Box shop/big: spec.size: must be at most 9",
        f'{file}:21: Box old: apiVersion: "example.test/v0" is not served; the CRD serves example.test/v1',
        "Checked 3 objects: 2 would be refused. Passed over 1 object of other kinds (PubSubTopic.pubsub.cnrm.cloud.google.com).",
    ]


def test_check_gives_json_and_never_a_value(kedge):
    fields = {"a": {"type": "string", "pattern": "^x"}, "b": SIZE, "c": {"type": "string", "enum": ["x"]}}
    objects = dump(box("b", a="hunter2", b="hunter2", c="hunter2", d="hunter2"), manifest("other.test/v1", "Box", "o"))
    result = check(kedge, crd(**fields), "-f", "-", "-o", "json", stdin=objects, status=1)
    assert sorted(paths_in(result.json)["b"]) == ["spec.a", "spec.b", "spec.c", "spec.d"]
    assert (result.json["checked"], result.json["otherKinds"]) == (1, 1)
    assert "hunter2" not in result.out + result.err


def test_check_takes_a_large_dump_and_names_each_objects_line(kedge):
    items = [box(f"b{n}", annotations={"note": "x" * 1000}, size=10 if n == 1100 else 1) for n in range(1200)]
    for item in items:
        item["metadata"] |= {"uid": "u", "creationTimestamp": None, "managedFields": [{"fieldsV1": {"f:spec": {}}}]}
    file = kedge.write("dump.json", dump(*items))
    [refused] = check(kedge, crd(size=SIZE), "-f", file, "-o", "json", status=1).json["refused"]
    line = int(refused["problems"][0]["source"].split(":")[1])
    assert '"name": "b1100"' in file.read_text().splitlines()[line + 3]


def test_check_can_take_the_last_applied_annotation_instead(kedge):
    objects = dump(
        box("stored", size=10, annotations={LAST_APPLIED: json.dumps(box("stored", size=1))}),
        box("applied", size=1, annotations={LAST_APPLIED: json.dumps(box("applied", sise=1))}),
        box("garbled", annotations={LAST_APPLIED: "{"}),
        box("bare", size=1),
    )
    flags = [crd(size=SIZE), "-f", "-", "-o", "json"]
    assert paths_in(check(kedge, *flags, stdin=objects, status=1).json) == {"stored": ["spec.size"]}
    result = check(kedge, *flags, "--last-applied", stdin=objects, status=1).json
    assert paths_in(result) == {"applied": ["spec.sise"], "garbled": [f'metadata.annotations["{LAST_APPLIED}"]']}
    assert [each["name"] for each in result["unchecked"]] == ["bare"]


def test_check_takes_an_empty_list_but_not_the_silence_of_a_failed_kubectl(kedge):
    assert check(kedge, crd(), "-f", "-", stdin=dump()).out == "Checked 0 objects: none would be refused.\n"
    assert "(stdin): is empty" in check(kedge, crd(), "-f", "-", status=1).err


def test_check_says_what_it_could_not_evaluate(kedge):
    link = {"type": "string", "x-kubernetes-validations": [{"rule": "isURL(self)"}, {"rule": "self == oldSelf"}]}
    file = kedge.file(box("a", link="x"), box("b", link="y"))
    assert check(kedge, crd(link=link), "-f", file).out.splitlines() == [
        f"unchecked: {file}:6: Box a: spec.link: kedge cannot evaluate the rule isURL(self) (and 1 more)",
        "Checked 2 objects: none would be refused, apart from what is unchecked.",
    ]


def test_check_reads_a_data_directory_beside_its_daemon_and_leaves_secrets_unchecked(kedge):
    kedge.serve(*WITH_KIND)
    kedge.apply(admin(note="long", password={"value": "abc"}), topic("orders"))
    password = {"type": "object", "properties": {"value": {"type": "string", "maxLength": 3}}}
    flags = ["--data-dir", kedge.data_dir, "-o", "json"]
    result = check(kedge, crd("Login", note={"type": "string", "maxLength": 3}, password=password), *flags, status=1).json
    assert paths_in(result) == {"admin": ["spec.note"]}
    assert [each["path"] for each in result["unchecked"]] == ["spec.password.value"]
    own = kedge.write("own.yaml", kedge("schema", "crd", *WITH_KIND).out)
    assert kedge("schema", "check", "--crd", own, *flags).json["checked"] == 2
    assert "nowhere" in check(kedge, crd(), "--data-dir", "nowhere", status=1).err


def test_diff_sorts_changes_and_exits_1_on_breaking(kedge):
    old = kedge.file(crd(size=SIZE, tags={"type": "array", "items": {"type": "string"}}))
    tags = {"type": "array", "items": {"type": "string", "enum": ["a"]}}
    new = kedge.file(crd(size={**SIZE, "maximum": 10}, tags=tags), crd("Bag"))
    assert kedge("schema", "diff", old, new, status=1).out.splitlines() == [
        'breaking  Box.example.test/v1: spec.tags[*]: enum "a" is added',
        "safe      Bag.example.test: the kind is added",
        "safe      Box.example.test/v1: spec.size: maximum changes from 9 to 10",
        "3 changes: 1 breaking, 2 safe.",
    ]
    assert kedge("schema", "diff", new, new).out == "No changes.\n"


def test_diff_takes_folders_kind_files_and_standard_input(kedge):
    kedge.write("old/deep/box.json", json.dumps(crd()))
    kedge.write("old/kustomization.yaml", "kind: Kustomization\n")
    result = kedge("schema", "diff", "old", "-", "-o", "json", stdin=yaml.safe_dump(crd(size=SIZE)))
    added = {"kind": "Box.example.test", "version": "v1", "path": "spec.size", "message": "the field is added"}
    assert result.json == {"breaking": [], "safe": [added]}
    assert "kustomization.yaml:1: warning" in result.err

    text = next(KINDS_DIR.glob("*.txtpb")).read_text()
    fixed = kedge.write("Login.txtpb", text.replace('fields { name: "note" }', 'fields { name: "note" immutable: true }'))
    assert "spec.note: becomes immutable" in kedge("schema", "diff", KINDS_DIR, fixed, status=1).out


@pytest.mark.parametrize(
    "field, cause",
    [
        ({"type": "text"}, ".type: must be array, boolean"),
        ({}, ".type: is required"),
        ({"type": "array"}, ".items: is required"),
        ({"type": "object", "items": SIZE}, ".items: is only for an array"),
        ({"type": "object", "required": "a"}, ".required: "),
        ({"type": "string", "pattern": "(?=a)"}, ".pattern: is not a regular expression"),
        ({"type": "string", "maxLength": 2**63}, ".maxLength: "),
        ({"$ref": "#/a"}, '["$ref"]: a CRD\'s schema has no such keyword'),
        ({**SIZE, "default": 10}, ".default: must be at most 9"),
        ({**SIZE, "multipleOf": 0}, ".multipleOf: must be greater than 0"),
        ({"type": "array", "items": SIZE, "x-kubernetes-list-type": "map"}, ".x-kubernetes-list-map-keys: must be given"),
    ],
)
def test_a_malformed_crd_is_named_with_its_place(kedge, field, cause):
    file = kedge.file(crd(size=field))
    for words in [["diff", file, file], ["check", "--crd", file, "-f", file]]:
        error = kedge("schema", *words, status=1).err
        assert f"{file}:" in error and "openAPIV3Schema.properties.spec.properties.size" + cause in error


def test_what_holds_no_crd_or_one_twice_is_an_error(kedge):
    good = kedge.file(crd())
    assert "holds no CustomResourceDefinition" in kedge("schema", "diff", kedge.file(box("a")), good, status=1).err
    assert "is defined twice" in kedge("schema", "diff", good, kedge.file(crd(), crd()), status=1).err
    assert "absent.yaml: No such file" in kedge("schema", "diff", good, "absent.yaml", status=1).err
