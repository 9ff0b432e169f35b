"""`kedge schema from-proto`, on descriptor sets that protoc makes."""

import json
import subprocess

import pytest
import yaml

from programs import ROOT

OPERATOR = ROOT.parent / "shared/reference/postgres-operator"
HEAD = 'syntax = "proto3";\npackage acme.shop.v2beta1;\n'
OPTIONS = 'import "proto/crd/options.proto";\n'
STRING = {"type": "string"}
# Just enough of Google's options, under their names and numbers.
GOOGLE = """syntax = "proto3"; package google.api; import "google/protobuf/descriptor.proto";
enum FieldBehavior { NONE = 0; REQUIRED = 2; OUTPUT_ONLY = 3; }
message ResourceDescriptor { string type = 1; string plural = 5; }
extend google.protobuf.FieldOptions { repeated FieldBehavior field_behavior = 1052; }
extend google.protobuf.MessageOptions { ResourceDescriptor resource = 1053; }
"""


def compiled(kedge, text, flags=("--include_imports", "--include_source_info")):
    kedge.write("google.proto", GOOGLE)
    (kedge.folder / "a.proto").write_bytes(text if isinstance(text, bytes) else text.encode())
    subprocess.run(["protoc", "-I.", "-I", ROOT, *flags, "-o", "a.binpb", "a.proto"], cwd=kedge.folder, check=True)
    return kedge.folder / "a.binpb"


def from_proto(kedge, descriptors, message="Order", status=0):
    return kedge("schema", "from-proto", "--descriptors", descriptors, "--message", message, status=status)


def crd_of(kedge, text, message="Order"):
    made = from_proto(kedge, compiled(kedge, text), message)
    # It must read back as a structural CRD.
    kedge("schema", "diff", *[kedge.write("made.yaml", made.out)] * 2)
    return yaml.safe_load(made.out)


def root_of(crd):
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def spec_of(kedge, text):
    return root_of(crd_of(kedge, text))["properties"]["spec"]


def without(key, value):
    if isinstance(value, dict):
        return {name: without(key, each) for name, each in value.items() if name != key}
    return [without(key, item) for item in value] if isinstance(value, list) else value


def test_scalars_enums_and_collections(kedge):
    spec = spec_of(kedge, HEAD + """message Order {
      enum Size { SMALL = 0; LARGE = 1; }
      bool is_paid = 1; sint32 a = 2; fixed32 b = 3; int64 c = 4; uint64 d = 5; float e = 6; double f = 7; bytes g = 8;
      string old = 9 [json_name = "new"]; Size size = 10; repeated string tags = 11; map<int32, string> notes = 12;
      optional string hint = 13; }""")  # fmt: skip
    assert spec == {
        "type": "object",
        "properties": {
            "isPaid": {"type": "boolean"},
            "a": {"type": "integer", "format": "int32"},
            "b": {"type": "integer", "format": "int64", "minimum": 0, "maximum": 2**32 - 1},
            "c": {"type": "integer", "format": "int64"},
            "d": {"type": "integer", "format": "int64", "minimum": 0},
            "e": {"type": "number", "format": "float"},
            "f": {"type": "number", "format": "double"},
            "g": {"type": "string", "format": "byte"},
            "new": STRING,
            "size": {"type": "string", "enum": ["SMALL", "LARGE"]},
            "tags": {"type": "array", "items": STRING},
            "notes": {"type": "object", "additionalProperties": STRING},
            "hint": STRING,
        },
    }


def test_well_known_types_and_oneofs_take_their_json(kedge):
    imports = "".join(f'import "google/protobuf/{name}.proto";' for name in ["timestamp", "duration", "struct", "wrappers"])
    crd = crd_of(kedge, HEAD + imports + """message Order {
      google.protobuf.Timestamp due = 1; google.protobuf.Duration wait = 2; google.protobuf.Struct extra = 3;
      google.protobuf.Value any = 4; google.protobuf.BoolValue gift = 5;
      oneof pay { string card = 6; string cash = 7; } oneof ship { string air = 8; string sea = 9; } }""")  # fmt: skip
    valid = {"due": "2030-01-01T00:00:00Z", "wait": "1.5s", "extra": {"a": [1]}, "any": [None], "gift": True}
    wrong = {"due": "soon", "wait": "1h", "extra": 1, "gift": {"value": True}, "cash": "x", "sea": "x"}
    valid |= {"card": "x", "air": "x"}
    specs = {"valid": valid, "empty": {}} | {name: valid | {name: value} for name, value in wrong.items()}
    head = {"apiVersion": "shop.acme/v2beta1", "kind": "Order"}
    objects = kedge.file(*({**head, "metadata": {"name": name}, "spec": spec} for name, spec in specs.items()))
    found = kedge("schema", "check", "--crd", kedge.file(crd), "-f", objects, "-o", "json", status=1).json
    assert {each["name"] for each in found["refused"]} == set(wrong)


def test_comments_are_descriptions(kedge):
    spec = spec_of(kedge, HEAD.encode() + b"""
      // One line
      // and another.
      message Line { int32 count = 1; // After, in Latin-1: \xe9
      }
      message Order {
        // By product.
        map<string, Line> lines = 1;
        Line first = 2; }""")["properties"]  # fmt: skip
    assert spec["lines"]["description"] == "By product."
    assert spec["lines"]["additionalProperties"]["description"] == "One line\nand another."
    assert spec["first"]["description"] == "One line\nand another."
    assert spec["first"]["properties"]["count"]["description"] == "After, in Latin-1: ?"


def test_proto2_has_required_fields_and_defaults(kedge):
    spec = spec_of(kedge, 'syntax = "proto2"; message Order { required string a = 1; optional int32 b = 2 [default = 7]; }')
    assert spec["required"] == ["a"]
    assert spec["properties"]["b"]["default"] == 7


def test_googles_options_give_names_required_fields_and_a_status(kedge):
    crd = crd_of(kedge, HEAD + """import "google.proto";
      message Order { option (google.api.resource) = { type: "shop.example.com/Order" plural: "openOrders" };
        message Line { string item = 1; string price = 2 [(google.api.field_behavior) = OUTPUT_ONLY]; }
        string buyer = 1 [(google.api.field_behavior) = REQUIRED]; repeated Line lines = 2;
        string state = 3 [(google.api.field_behavior) = OUTPUT_ONLY]; }""")  # fmt: skip
    assert crd["metadata"]["name"] == "openorders.shop.example.com"
    spec, status = (root_of(crd)["properties"][part] for part in ["spec", "status"])
    assert (list(spec["properties"]), spec["required"]) == (["buyer", "lines"], ["buyer"])
    assert list(status["properties"]) == ["lines", "state"]
    assert spec["properties"]["lines"]["items"]["properties"] == {"item": STRING}
    assert status["properties"]["lines"]["items"]["properties"] == {"price": STRING}


@pytest.mark.parametrize(
    "text, message, name, version",
    [
        (HEAD + "message Policy {}", "acme.shop.v2beta1.Policy", "policies.shop.acme", "v2beta1"),
        ('syntax = "proto3"; package shop; message A { message Box {} }', "A.Box", "boxes.shop.local", "v1"),
        ('syntax = "proto3"; message Gate_Way {}', ".Gate_Way", "gateways.proto.local", "v1"),
    ],
)
def test_names_have_defaults(kedge, text, message, name, version):
    crd = crd_of(kedge, text, message)
    assert (crd["metadata"]["name"], crd["spec"]["versions"][0]["name"]) == (name, version)


def test_our_options_set_names_and_a_message_with_a_spec_is_the_object(kedge):
    crd = crd_of(kedge, HEAD + OPTIONS + """message Part { string a = 1; } message Order {
      option (kedge.crd.resource) = { group: "a.example" version: "v3" kind: "Sale" plural: "all" cluster_scoped: true };
      Part metadata = 1; Part spec = 2; Part status = 3; }""")  # fmt: skip
    assert crd["metadata"]["name"] == "all.a.example"
    assert (crd["spec"]["names"]["kind"], crd["spec"]["scope"]) == ("Sale", "Cluster")
    parts = root_of(crd)["properties"]
    assert parts["metadata"] == {"type": "object"}
    assert parts["spec"]["properties"] == parts["status"]["properties"] == {"a": STRING}


def test_a_recursive_type_is_cut_at_a_stated_depth(kedge):
    made = from_proto(kedge, compiled(kedge, HEAD + "message Order {\n// Then.\nOrder next = 1; }"))
    assert "a.proto:3: acme.shop.v2beta1.Order: is recursive, and is cut at depth 3" in made.err
    cut = root_of(yaml.safe_load(made.out))["properties"]["spec"]
    for _ in range(3):
        cut = cut["properties"]["next"]
    assert cut == {
        "description": "Then.\n\nKept unchecked: Order is recursive, and is cut at depth 3.",
        "type": "object",
        "x-kubernetes-preserve-unknown-fields": True,
    }


@pytest.mark.parametrize("width", [1, 30])
def test_deep_types_and_types_that_multiply_stay_bounded(kedge, width):
    def fields(level):
        return "".join(f"repeated M{level + 1} f{n} = {n};" for n in range(1, width + 1)) + "oneof o { bool a = 98; bool b = 99; }"

    messages = "".join(f"message M{level} {{ {fields(level)} }}" for level in range(40))
    descriptors = compiled(kedge, HEAD + messages + "message M40 {}")
    made = kedge("schema", "from-proto", "--descriptors", descriptors, "--message", "M0", "-o", "json")
    assert f"deeper than {15 if width == 1 else 2} messages" in made.err
    assert len(json.dumps(made.json)) < 1.5 * 2**20
    kedge("schema", "diff", *[kedge.write("made.json", made.out)] * 2)


def test_a_bad_descriptor_set_is_named(kedge):
    text = HEAD + 'import "google.proto"; message Order { option (google.api.resource).type = "x"; Order next = 1; }'
    whole = compiled(kedge, text).read_bytes()
    for content, cause in [
        (b"", "is empty"),
        (text.encode(), "is text, not a binary descriptor set"),
        (b'{"file": []}', "is text, not a binary descriptor set"),
        (b"\x1f\x8b\x08\x00", "is not a descriptor set"),
        (whole[:-20], "cut short or damaged in its file number 3"),
        (whole.replace(b".v2beta1.Order", b".v2beta1.Other"), "a.proto: acme.shop.v2beta1.Order.next: "),
        (compiled(kedge, text, flags=()).read_bytes(), "a.proto: imports google.proto, which the set lacks"),
    ]:
        (kedge.folder / "bad.binpb").write_bytes(content)
        error = from_proto(kedge, "bad.binpb", status=1).err
        assert error.startswith("kedge: bad.binpb: ") and cause in error


@pytest.mark.parametrize(
    "text, cause",
    [
        ("message Ordre {}", 'has no message "Order"; did you mean "Ordre"?'),
        ("message A { message Order {} } message B { message Order {} }", "has 2 messages named"),
        ('message Order { option (kedge.crd.resource).group = "Shop"; }', 'a.proto:4: acme.shop.v2beta1.Order: the group "Shop"'),
        ("message W { option (kedge.crd.unwrap) = true; } message Order { W w = 1; }", "exactly one field"),
        ('message Order { string a = 1; string b = 2 [json_name = "a"]; }', "Order.b: another field has the JSON name"),
    ],
)
def test_a_bad_definition_is_named(kedge, text, cause):
    assert cause in from_proto(kedge, compiled(kedge, HEAD + OPTIONS + text), status=1).err


def test_postgres_team_refuses_a_null_in_place_of_a_list(kedge):
    crd = kedge.write("team.yaml", kedge("schema", "crd", "PostgresTeam").out)
    team = {"apiVersion": "acid.zalan.do/v1", "kind": "PostgresTeam", "metadata": {"name": "a"}}
    for field in ["additionalTeams", "additionalSuperuserTeams", "additionalMembers"]:
        kedge("schema", "check", "--crd", crd, "-f", kedge.file({**team, "spec": {field: {"ops": []}}}))
        refused = kedge("schema", "check", "--crd", crd, "-f", kedge.file({**team, "spec": {field: {"ops": None}}}), status=1)
        assert f"spec.{field}.ops: must be an array, not null" in refused.out


@pytest.mark.skipif(not OPERATOR.is_dir(), reason="the Postgres operator's CRD is absent")
def test_postgres_team_is_the_operators_own(kedge):
    printed = kedge("schema", "crd", "PostgresTeam").out
    ours, theirs = yaml.safe_load(printed), yaml.safe_load((OPERATOR / "postgresteam.crd.yaml").read_text())
    # Their one annotation names their generator.
    assert without("description", ours) == without("description", without("annotations", theirs))
    for field in root_of(ours)["properties"]["spec"]["properties"].values():
        assert field["description"] and field["additionalProperties"]["description"]
    example = OPERATOR / "custom-team-membership.yaml"
    assert "Checked 1 object: none" in kedge("schema", "check", "--crd", "-", "-f", example, stdin=printed).out
