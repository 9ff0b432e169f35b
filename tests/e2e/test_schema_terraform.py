"""`kedge schema from-terraform` as a command. Its rules are tested in generators_test."""

import gzip
import json

import pytest
import yaml

BARN = {
    "name": {"type": "string", "required": True},
    "roof_colour": {"type": "string", "optional": True, "description": "Grün: or\n  red \u001b[31m"},
    "on": {"type": "bool", "optional": True},
    "built": {"type": "string", "computed": True},
}
RESOURCES = {"farm_barn": {"block": {"attributes": BARN}}, "farm_silo": {"block": {}}}
SCHEMA = json.dumps({"provider_schemas": {"example.com/farms/farm": {"resource_schemas": RESOURCES}}})
BARN_ENTRY = {"name": "farm_barn", "kind": "FarmBarn", "metadataMapping": {"name": "name"}}
SILO_ENTRY = {"name": "farm_silo", "kind": "FarmSilo"}
POND_ENTRY = {"name": "farm_pond", "kind": "FarmPond"}


def mapping(*entries):
    spec = {"name": "Farm", "version": "v1beta1", "resources": list(entries)}
    return yaml.safe_dump({"kind": "ServiceMapping", "metadata": {"name": "farm.example.com"}, "spec": spec})


def kinds_of(output):
    return [crd["spec"]["names"]["kind"] for crd in yaml.safe_load_all(output.out)]


@pytest.fixture
def generate(kedge):
    def run(*words, schema=SCHEMA.encode(), entries=(BARN_ENTRY, SILO_ENTRY), status=0):
        (kedge.folder / "farm.json").write_bytes(schema)
        kedge.write("farm.yaml", mapping(*entries))
        mappings = [] if "--mapping" in words else ["--mapping", "farm.yaml"]
        return kedge("schema", "from-terraform", "--schema", "farm.json", *mappings, *words, status=status)

    return run


def test_it_prints_crds_and_nothing_else(generate):
    output = generate()
    assert output.err == ""
    assert output.out.startswith("apiVersion: apiextensions.k8s.io/v1\n")
    assert "\x1b" not in output.out
    barn, silo = yaml.safe_load_all(output.out)
    assert [barn["metadata"]["name"], silo["spec"]["group"]] == ["farmbarns.farm.example.com", "farm.example.com"]
    assert barn["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"] == {
        "on": {"type": "boolean"},
        "roofColour": {"type": "string", "description": "Grün: or\n  red \u001b[31m."},
    }
    assert generate("-o", "json").json["items"] == [barn, silo]
    assert kinds_of(generate("FarmSilo")) == ["FarmSilo"]


def test_the_order_of_the_input_changes_nothing(generate):
    ordered = json.dumps(json.loads(SCHEMA), sort_keys=True, indent=2).encode()
    assert generate().out == generate().out == generate(schema=ordered, entries=[SILO_ENTRY, BARN_ENTRY]).out


def test_mappings_may_be_repeated_or_in_a_folder_or_in_one_file(generate, kedge):
    kedge.write("maps/a.yaml", mapping(BARN_ENTRY))
    kedge.write("maps/b.yaml", mapping(SILO_ENTRY))
    kedge.write("both.yaml", mapping(BARN_ENTRY) + "---\n" + mapping(SILO_ENTRY))
    for words in (["maps"], ["both.yaml"], ["maps/a.yaml", "--mapping", "maps/b.yaml"], ["maps", "--mapping", "maps"]):
        assert generate("--mapping", *words).out == generate().out


@pytest.mark.parametrize(
    "saved",
    [gzip.compress(SCHEMA.encode()), SCHEMA.encode("utf-8-sig"), SCHEMA.encode("utf-16")],
    ids=["gzip", "bom", "utf-16"],
)
def test_a_schema_is_read_however_it_was_saved(generate, saved):
    assert generate(schema=saved).out == generate().out


def test_an_entry_that_the_provider_lacks_is_an_error_only_by_name(generate):
    skipped = generate(entries=[POND_ENTRY, BARN_ENTRY])
    assert kinds_of(skipped) == ["FarmBarn"]
    assert skipped.err.startswith("warning: farm.yaml:") and "farm_pond" in skipped.err
    asked = generate("FarmPond", "FarmBarn", entries=[POND_ENTRY, BARN_ENTRY], status=1)
    assert kinds_of(asked) == ["FarmBarn"]
    assert asked.err.startswith("kedge: farm.yaml:") and "farm_pond" in asked.err
    assert 'did you mean "FarmBarn"' in generate("FarmBran", status=1).err


def test_an_error_loses_only_its_own_kind(generate):
    entries = [{**BARN_ENTRY, "ignoredFields": ["moat"]}, SILO_ENTRY]
    output = generate(entries=entries, status=1)
    assert kinds_of(output) == ["FarmSilo"]
    assert "FarmBarn: moat" in output.err
    assert generate("FarmSilo", entries=entries).err == ""


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        (b"", "farm.json:1:1: not valid JSON"),
        (SCHEMA[:50].encode(), "farm.json:1:51: not valid JSON"),
        (b'{"format_version": "1.0"}', "terraform init"),
        (b"[" * 100_000, "nested deeper than 512"),
        (gzip.compress(SCHEMA.encode())[:30], "farm.json: is not valid gzip"),
        (gzip.compress(b" " * (65 << 20), 1), "once decompressed"),
    ],
    ids=["empty", "cut", "no-provider", "deep", "cut-gzip", "large"],
)
def test_a_bad_schema_is_named(generate, schema, said):
    output = generate(schema=schema, status=1)
    assert output.out == ""
    assert said in output.err


@pytest.mark.parametrize(
    ("text", "said"),
    [("", "bad.yaml: holds no"), ("a: [", "bad.yaml:"), ("7", "bad.yaml:1: kind: must be ServiceMapping")],
)
def test_a_bad_mapping_is_named_and_spoils_no_other(generate, kedge, text, said):
    kedge.write("bad.yaml", text)
    output = generate("--mapping", "bad.yaml", "--mapping", "farm.yaml", status=1)
    assert kinds_of(output) == ["FarmBarn", "FarmSilo"]
    assert said in output.err


def test_missing_files_and_flags(generate, kedge):
    assert "absent.yaml: No such file" in generate("--mapping", "absent.yaml", status=1).err
    assert "--mapping" in kedge("schema", "from-terraform", "--schema", "farm.json", status=2).err


def test_a_file_that_is_not_yaml_spoils_no_other_in_its_folder(generate, kedge):
    kedge.write("mappings/bad.yaml", "a: [")
    kedge.write("mappings/good.yaml", mapping(SILO_ENTRY))
    output = generate("--mapping", "mappings", status=1)
    assert kinds_of(output) == ["FarmSilo"]
    assert "bad.yaml:" in output.err
