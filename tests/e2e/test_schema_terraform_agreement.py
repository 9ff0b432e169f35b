"""`kedge schema from-terraform` on Google's provider, held against Config Connector's own CRDs."""

import gzip
import json
import re
from collections import defaultdict

import pytest
import yaml

from programs import ROOT

REFERENCE = ROOT.parent / "shared/reference"
SCHEMA = REFERENCE / "terraform/google-4.84.0.schema.json.gz"
CONNECTOR = REFERENCE / "config-connector"

pytestmark = pytest.mark.skipif(not SCHEMA.exists(), reason="../shared/reference is absent")


def load(file):
    return yaml.load(file.read_text(), yaml.CSafeLoader)


def type_of(schema):
    inner = schema.get("items") or schema.get("additionalProperties")
    return f"{schema.get('type')} of {type_of(inner)}" if isinstance(inner, dict) else schema.get("type")


def fields(schema, path=""):
    """Each property at any depth: its path, its type with that of its items or values, and whether it is required."""
    if isinstance(inner := schema.get("items") or schema.get("additionalProperties"), dict):
        yield from fields(inner, path)
    for name, child in schema.get("properties", {}).items():
        yield path + name, (type_of(child), name in schema.get("required", []))
        yield from fields(child, f"{path}{name}.")


def part(crd, name):
    # Config Connector's first version is the one that its mapping names.
    return dict(fields(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"].get(name, {})))


def plain(path):
    return path.replace("_", "").lower()


def members(of_type, path):
    while isinstance(of_type, list) and of_type[0] != "object":
        of_type = of_type[1]
    for name, inner in of_type[1].items() if isinstance(of_type, list) else []:
        yield path + name, {}
        yield from members(inner, f"{path}{name}.")


def provider_fields(block, path=""):
    for name, attribute in block.get("attributes", {}).items():
        yield path + name, attribute
        yield from members(attribute["type"], f"{path}{name}.")
    for name, nested in block.get("block_types", {}).items():
        yield path + name, {}
        yield from provider_fields(nested["block"], f"{path}{name}.")


def backed(paths, entries, resources):
    """Those of Config Connector's paths that the provider has a field for. It uses nothing of kedge's."""
    names, wholes = {"resourceid"}, set()
    for entry in entries:
        own = dict(provider_fields(resources.get(entry["name"], {}).get("block", {})))
        names |= {plain(path) for path in own} | ({"location"} if "locationality" in entry else set())
        wholes |= {plain(path) for path, attribute in own.items() if attribute.get("sensitive")}
        for reference in entry.get("resourceReferences", []):
            if (field := reference["tfField"]) in own:
                wholes.add(plain(re.sub(r"[^.]+$", reference["key"], field) if "key" in reference else field))
    inside = tuple(whole + "." for whole in wholes)
    return {path for path in paths if plain(path) in names or (plain(path) + ".").startswith(inside)}


def test_the_crds_agree_with_config_connectors(kedge, capsys):
    words = ["--schema", SCHEMA, "--mapping", CONNECTOR / "service-mappings", "-o", "json"]
    # One entry ignores a field that this release of the provider lacks.
    crds = kedge("schema", "from-terraform", *words, status=1).json["items"]
    (provider,) = json.loads(gzip.decompress(SCHEMA.read_bytes()))["provider_schemas"].values()
    entries = defaultdict(list)
    for file in (CONNECTOR / "service-mappings").iterdir():
        for entry in load(file)["spec"]["resources"]:
            entries[entry["kind"]].append(entry)

    checks = defaultdict(dict)
    for ours in crds:
        kind = ours["spec"]["names"]["kind"]
        theirs = load(CONNECTOR / f"crds/{kind}.yaml")
        for name in ("spec", "status"):
            other = part(theirs, name)
            for path, (of_type, is_required) in part(ours, name).items():
                checks[f"{name} fields that agree"][kind, path] = path in other and other[path][0] == of_type
                if name == "spec" and path in other:
                    checks["shared spec fields that agree on required"][kind, path] = other[path][1] == is_required
        own = part(ours, "spec")
        for path in backed(part(theirs, "spec"), entries[kind], provider["resource_schemas"]):
            checks["their spec fields that we have"][kind, path] = path in own
        checks["names that agree"][kind, ""] = ours["metadata"]["name"] == theirs["metadata"]["name"] and set(
            ours["spec"]["names"]["shortNames"]
        ) == set(theirs["spec"]["names"]["shortNames"])

    shares = {name: sum(results.values()) / len(results) for name, results in checks.items()}
    with capsys.disabled():
        print(f"\nkinds: {len(crds)}")
        for name, results in checks.items():
            print(f"{name}: {sum(results.values())} of {len(results)}, {shares[name]:.2%}")
    for name, results in checks.items():
        print(f"Not among the {name}:", *(f"{kind}.{path}" for (kind, path), met in results.items() if not met))
    assert len(crds) >= 115
    assert shares["spec fields that agree"] >= 0.99
    assert shares["their spec fields that we have"] >= 0.98
    assert shares["shared spec fields that agree on required"] >= 0.97
    assert shares["status fields that agree"] >= 0.95
    assert shares["names that agree"] == 1
