"""`kedge schema import`: kinds that kedge has never seen run as they come out of it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from kedge import Kedge
from programs import ROOT, program, wait_until

SHARED = ROOT.parent / "shared"
REFERENCE = SHARED / "reference/config-connector"
DISCOVERY = Path(os.environ.get("KEDGE_DISCOVERY_DIR") or "/nonexistent")
needs_sources = pytest.mark.skipif(
    not (SHARED.is_dir() and DISCOVERY.is_dir()), reason="../shared or KEDGE_DISCOVERY_DIR is absent"
)

# The document, the resource and the mapping of each.
KINDS = {
    "AppHubApplication": ("apphub.v1", "projects.locations.applications", None),
    "ArtifactRegistryRepository": ("artifactregistry.v1", "projects.locations.repositories", "artifactregistry"),
    "ComputeRouter": ("compute.v1", "routers", "compute"),
    "ComputeSSLPolicy": ("compute.v1", "sslPolicies", "compute"),
    "DNSManagedZone": ("dns.v1", "managedZones", "dns"),
    "DNSPolicy": ("dns.v1", "policies", "dns"),
    "FirestoreBackupSchedule": ("firestore.v1", "projects.databases.backupSchedules", None),
    "FirestoreDatabase": ("firestore.v1", "projects.databases", None),
    "ManagedKafkaCluster": ("managedkafka.v1", "projects.locations.clusters", None),
    "ManagedKafkaTopic": ("managedkafka.v1", "projects.locations.clusters.topics", None),
    "NetworkServicesMesh": ("networkservices.v1", "projects.locations.meshes", None),
    "TasksQueue": ("cloudtasks.v2", "projects.locations.queues", None),
}


def import_kind(kedge, kind):
    document, resource, mapping = KINDS[kind]
    flags = ["--mapping", REFERENCE / f"service-mappings/{mapping}.yaml"] if mapping else []
    kedge("schema", "import", "--discovery", DISCOVERY / f"{document}.json", "--resource", resource,
          "--crd", REFERENCE / f"crds/{kind}.yaml", *flags, "--out", kedge.folder / "kinds")
    return ["--kinds-dir", kedge.folder / "kinds"]


@pytest.fixture
def offline(folder):
    """A kedge with no cloud."""
    return Kedge(folder, "http://127.0.0.1:1")


@needs_sources
def test_imported_kinds_pass_their_recordings(offline):
    for kind in KINDS:
        import_kind(offline, kind)
    script = f'#!/bin/sh\nexec "{program("kedge")}" "$@" --kinds-dir "{offline.folder}/kinds"\n'
    command = [sys.executable, SHARED / "tools/check-recordings", offline.write("wrapper", script, 0o700)]
    result = subprocess.run([*command, *(f"{kind}/*" for kind in KINDS)], capture_output=True, text=True, check=False)
    cases = sum(len(list((SHARED / "recordings" / kind).iterdir())) for kind in KINDS)
    assert result.stdout == f"recordings: {cases} passed, 0 failed, 0 skipped\n"


def live_a_life(kedge, sandbox, flags, manifest):
    """Create, no-op, update, drift and delete, by way of spec.description."""

    def described():
        return [resource.get("description") for resource in sandbox.resources().values()]

    kedge.serve(*flags, "--resync", "200ms")
    for text in ("first", "second"):
        manifest["spec"]["description"] = text
        kedge.apply(manifest)
        assert described() == [text]
        assert kedge.plan(manifest)["one"]["action"] == "none"
    assert len(sandbox.writes()) == 2
    sandbox.patch(next(iter(sandbox.resources())), {"description": "drifted"})
    wait_until(lambda: described() == ["second"], "the drift to be repaired")
    kedge("delete", "-f", kedge.file(manifest), "--yes", "--wait")
    assert sandbox.resources() == {}
    assert "none differs" in kedge.replay("--verify").out


def manifest_of(api_version, kind, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "one"}, "spec": spec}


IN_PROJECT = {"projectRef": {"external": "demo-project"}}
LIVES = {
    "ArtifactRegistryRepository": ("artifactregistry", {"location": "us-west1", "format": "DOCKER"}),
    "ComputeRouter": ("compute", {"region": "us-west1", "networkRef": {"external": "default"}}),
    "DNSPolicy": ("dns", {"enableLogging": True}),
    "NetworkServicesMesh": ("networkservices", {"location": "global", **IN_PROJECT}),
}


@needs_sources
class TestOnTheSandbox:
    @pytest.fixture
    def sandbox_flags(self, offline, kind):
        return import_kind(offline, kind)

    @pytest.mark.parametrize("kind", LIVES)
    def test_an_imported_kind_lives_a_whole_life(self, kedge, sandbox, sandbox_flags, kind):
        service, spec = LIVES[kind]
        manifest = manifest_of(f"{service}.cnrm.cloud.google.com/v1beta1", kind, **spec)
        live_a_life(kedge, sandbox, sandbox_flags, manifest)


def nests(answer="Nest", regional=False):
    """An API whose server picks the ids."""
    text = {"type": "string"}
    collection = "v1/projects/{p}/locations/{l}/nests"

    def method(verb, path, response, **more):
        return {"httpMethod": verb, "path": path, "response": {"$ref": response}, **more}

    nest = {"request": {"$ref": "Nest"}}
    return {
        "name": "aviary",
        "rootUrl": "https://aviary.googleapis.com/",
        "endpoints": [{"location": "north1", "endpointUrl": "https://north1-aviary.googleapis.com/"}] * regional,
        "schemas": {
            "Nest": {"type": "object", "properties": {"name": {**text, "readOnly": True}, "description": text}},
            "Nests": {"type": "object", "properties": {"nests": {"type": "array", "items": {"$ref": "Nest"}}}},
            "Operation": {"type": "object", "properties": {"name": text, "done": {"type": "boolean"}}},
        },
        "resources": {"nests": {"methods": {
            "get": method("GET", collection + "/{n}", "Nest"),
            "list": method("GET", collection, "Nests"),
            "create": method("POST", collection, answer, **nest),
            "patch": method("PATCH", collection + "/{n}", answer, **nest,
                            parameters={"updateMask": {**text, "location": "query"}}),
            "delete": method("DELETE", collection + "/{n}", answer),
        }}},
    }


def import_nests(kedge, document, *flags, status=0):
    file = kedge.write("aviary.json", json.dumps(document))
    return kedge("schema", "import", "--discovery", file, "--resource", "nests", *flags, status=status)


@pytest.mark.parametrize("document", [nests(), nests("Operation", regional=True)], ids=["plain", "regional operations"])
class TestServerMadeIds:
    @pytest.fixture
    def sandbox_flags(self, offline, document):
        import_nests(offline, document, "--out", offline.folder / "kinds")
        return ["--kinds-dir", offline.folder / "kinds"]

    @pytest.fixture
    def nest(self):
        return manifest_of("aviary.kedge.local/v1alpha1", "AviaryNest", location="north1")

    def test_a_whole_life(self, kedge, sandbox, sandbox_flags, nest):
        live_a_life(kedge, sandbox, sandbox_flags, nest)

    def test_a_create_whose_answer_is_lost_is_not_sent_again(self, kedge, sandbox, sandbox_flags, nest):
        daemon = kedge.serve(*sandbox_flags)
        sandbox.fault(method="POST", count=1, drop=True, land=True)
        kedge("apply", "-f", kedge.file(nest))
        daemon.await_reason("one", "NeedsConsent")
        (name,) = sandbox.resources()
        nest["spec"]["resourceID"] = name.rsplit("/", 1)[1]
        kedge.apply(nest)
        assert len(sandbox.writes()) == 1


def test_a_second_import_keeps_corrections_and_never_spoils_a_file(offline):
    file = offline.folder / "kinds/AviaryNest.txtpb"
    assert import_nests(offline, nests(), "--out", file.parent).out == f"{file} created\n"
    assert import_nests(offline, nests()).out == file.read_text()
    assert import_nests(offline, nests(), "--out", file).out == f"{file} unchanged\n"

    file.write_text(file.read_text().replace("HOLDS_DATA", "REPLACEABLE"))
    assert import_nests(offline, nests("Operation"), "--out", file).out == f"{file} updated\n"
    assert "REPLACEABLE" in file.read_text() and "LONGRUNNING" in file.read_text()

    file.write_text("\n}")
    assert f"{file}:2: " in import_nests(offline, nests(), "--out", file, status=1).err
    assert file.read_text() == "\n}" and os.listdir(file.parent) == [file.name]


def test_descriptors_outrank_the_prose(offline):
    offline.write("google/api/field_behavior.proto", """syntax = "proto3"; package google.api;
        import "google/protobuf/descriptor.proto"; enum FieldBehavior { NONE = 0; IMMUTABLE = 5; }
        extend google.protobuf.FieldOptions { repeated FieldBehavior field_behavior = 1052; }""")
    offline.write("nest.proto", """syntax = "proto3"; package aviary.v1; import "google/api/field_behavior.proto";
        message Nest { string name = 1; string description = 2 [(google.api.field_behavior) = IMMUTABLE]; }""")
    subprocess.run(["protoc", "--include_imports", "-o", "set.binpb", "nest.proto"], cwd=offline.folder, check=True)
    document = nests()
    document["schemas"]["Nest"]["properties"]["description"] = {"type": "string", "description": "Required."}
    assert 'name: "description" required: true' in import_nests(offline, document).out
    declared = import_nests(offline, document, "--descriptors", offline.folder / "set.binpb").out
    assert 'fields { name: "description" immutable: true }' in declared
