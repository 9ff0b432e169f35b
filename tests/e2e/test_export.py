"""`kedge export`. tests/simulation takes each of Config Connector's samples through it as well."""

import json
import re
from urllib.parse import unquote, urlsplit

import pytest
import yaml

import cluster
from cluster import last_call, of_group, writes
from manifests import PROJECT, TOPICS, subscription, topic
from programs import ROOT
from scripted_cloud import ScriptedCloud

RECORDINGS = ROOT.parent / "shared/recordings"
UNLIMITED = ["--rate-limit", "off"]


def export(kedge, *words, status=0):
    done = kedge("export", *kedge.cloud_flags(), *UNLIMITED, *words, status=status)
    done.manifests = {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.out)}
    return done


def test_an_exported_estate_applies_and_is_deleted_with_no_write(kedge, sandbox):
    cluster.build(kedge, sandbox)
    sandbox.put(f"projects/{PROJECT}/secrets/payments-key/versions/2", {"state": "DESTROYED"})
    began = last_call(sandbox)
    sandbox.settings(pageSize=1)
    done = export(kedge, "--location", "us-central1,EU", "-n", "moved")
    found = done.manifests
    unexported = {"Namespace", "Secret", "ProviderConfig"}
    in_other_form = {"CloudSQLInstance", "IAMPolicy", "IAMPartialPolicy"}
    assert {kind for kind, _ in found} >= {each["kind"] for each in cluster.from_git()} - unexported - in_other_form

    billing = found["PubSubSubscription", "billing"]
    assert billing["spec"] == {"topicRef": {"name": "orders"}, "retainAckedMessages": True}
    assert found["PubSubTopic", "orders"]["metadata"]["labels"] == {"team": "shop"}
    assert found["BigQueryDataset", "sales-2030"]["spec"]["resourceID"] == "Sales_2030"
    assert found["SQLInstance", "shop-db-replica"]["spec"]["masterInstanceRef"] == {"name": "shop-db"}
    assert found["BigtableGCPolicy", "raw"]["spec"]["tableRef"] == {"name": "clicks"}
    grants = [each["spec"] for (kind, _), each in found.items() if kind == "IAMPolicyMember"]
    assert {
        "resourceRef": {"kind": "StorageBucket", "name": "demo-shop-uploads"},
        "role": "roles/storage.objectUser",
        "memberFrom": {"serviceAccountRef": {"name": "shop-web"}},
    } in grants
    assert not re.search("example-database-password|example-payments-key|sensitive", done.out)
    assert re.search("SQLUser: never exported.* spec.password", done.err)
    assert re.search("SecretManagerSecretVersion: never exported.* spec.secretData", done.err)
    assert "versions/2: not exported: it is DESTROYED" in done.err

    kedge.serve(*UNLIMITED, project=None)
    file = kedge.write("estate.yaml", done.out)
    kedge("plan", "-f", file, "--exit-code")
    kedge("apply", "-f", file, "--wait")
    kedge("delete", "-f", file, "--wait")

    direct = ["--direct", *kedge.cloud_flags(), *UNLIMITED]
    for words in [["cloudsqlinstances", "sqldatabases"], ["iampolicies"], ["pubsubtopics", "iampartialpolicies"]]:
        text = kedge("export", *kedge.cloud_flags(), *UNLIMITED, *words, "-o", "json").out
        planned = kedge("plan", "-f", "-", "--exit-code", "-o", "json", *direct, stdin=text)
        assert {entry["kind"].lower()[:8] for entry in planned.json["resources"]} == {word[:8] for word in words}
    assert writes(sandbox, began) == []


def test_names_are_valid_and_unique_and_what_is_not_exported_is_external(kedge, daemon, sandbox):
    ids = ["orders", "Orders", "orders_", "a~b+c", "x" * 250 + "_1", "x" * 250 + "_2"]
    topics = [topic(f"t{number}", resourceID=id) for number, id in enumerate(ids)]
    kedge.apply(*topics, subscription("reader", "t1"))
    found = export(kedge, "pubsubtopics", "pubsubsubscriptions").manifests
    by_name = {name: each.get("spec", {}).get("resourceID", name) for (_, name), each in found.items()}
    assert sorted(by_name.values()) == sorted([*ids, "reader"])
    assert by_name["orders"] == "orders"
    assert by_name[found["PubSubSubscription", "reader"]["spec"]["topicRef"]["name"]] == "Orders"
    kedge("validate", "-f", kedge.file(*found.values()))

    (alone,) = export(kedge, "pubsubsubscriptions").manifests.values()
    assert alone["spec"] == {"topicRef": {"external": TOPICS + "Orders"}}


def test_what_logins_and_gke_keep_in_a_vms_metadata_is_not_exported(kedge, daemon, sandbox):
    items = [{"key": key, "value": "text"} for key in ["kube-env", "role", "ssh-keys", "windows-keys"]]
    image = {"external": "debian-cloud/debian-12"}
    machine = {"machineType": "e2-small", "networkInterface": [{"networkRef": {"name": "net"}}], "metadata": items}
    boot = {"initializeParams": {"sourceImageRef": image}}
    kedge.apply(
        of_group("compute", "ComputeNetwork", "net"),
        of_group("compute", "ComputeInstance", "vm", zone="us-west2-a", bootDisk=boot, **machine),
        of_group("compute", "ComputeInstanceTemplate", "mould", disk=[{"sourceImageRef": image}], **machine),
    )
    done = export(kedge, "computeinstances", "computeinstancetemplates")
    keys = {name: [item["key"] for item in each["spec"]["metadata"]] for (_, name), each in done.manifests.items()}
    assert keys == {"vm": ["role"], "mould": ["role", "ssh-keys", "windows-keys"]}
    kedge("plan", "--direct", *kedge.cloud_flags(), *UNLIMITED, "-f", "-", "--exit-code", stdin=done.out)


def test_a_listing_that_fails_is_not_taken_for_an_empty_one(kedge, sandbox):
    sandbox.put(TOPICS + "orders", {})
    kinds = ["pubsubtopics", "storagebuckets"]
    for fault, complaint in [
        ({"status": 403, "message": "Not for you"}, "Not for you"),
        ({"status": 404}, "could not be read"),
        ({"partial": True}, "its pages have no end"),
        ({"status": 403, "message": "It has not been used in project 1234 before or it is disabled."}, "1234"),
    ]:
        sandbox.fault(path="/storage/v1/b", count=-1, **fault)
        done = export(kedge, *kinds, status=1)
        assert re.search(f"error: StorageBucket: .*{complaint}", done.err)
        assert done.manifests.keys() == {("PubSubTopic", "orders")}
        sandbox.clear_faults()

    sandbox.fault(path="/topics", status=503)
    off = f"Cloud Storage API has not been used in project {PROJECT} before or it is disabled."
    sandbox.fault(path="/storage/v1/b", count=-1, status=403, message=off)
    for words, status, label in [([], 0, "note"), (kinds, 1, "error")]:
        done = export(kedge, *words, status=status)
        assert f"{label}: storage.googleapis.com is not enabled" in done.err
        assert done.manifests.keys() == {("PubSubTopic", "orders")}


def test_an_instance_is_not_exported_with_some_of_its_clusters(kedge, daemon, sandbox):
    clusters = [{"clusterId": f"events-{zone}", "zone": f"europe-west1-{zone}", "numNodes": 1} for zone in "bc"]
    kedge.apply(of_group("bigtable", "BigtableInstance", "events", displayName="Events", cluster=clusters))
    sandbox.fault(path="/clusters", count=-1, partial=True)
    done = export(kedge, "bigtableinstances", status=1)
    assert re.search("error: BigtableInstance .*events is partial: it could not reach .*europe-west1-[bc]", done.err)
    assert done.manifests == {}


@pytest.mark.parametrize(
    "kind, page",
    [
        ("computedisks", {"items": {"zones/far-1-a": {"warning": {"code": "UNREACHABLE"}}}}),
        ("computenetworks", {"warning": {"code": "PARTIAL_SUCCESS", "message": "zones/far-1-a"}}),
        ("computeinstances", {"unreachables": ["zones/far-1-a"]}),
        ("bigtableinstances", {"failedLocations": ["projects/p/locations/far-1-a"]}),
        ("sqlinstances", {"warnings": [{"code": "REGION_UNREACHABLE", "region": "far-1"}]}),
    ],
)
def test_a_listing_that_says_it_is_partial_fails(kedge, kind, page):
    with ScriptedCloud(lambda method, path: (200, page, {})) as cloud:
        kedge.endpoint = cloud.url
        assert re.search("is partial: it could not reach .*far-1", export(kedge, kind, status=1).err)


NUMBER = "123456789012"
# The last is a mock's answer that lacks a network interface, as no real VM does.
UNEXPORTABLE = "PubSubSnapshot |ComputeInstance .*/computeinstancefromtemplate-"


def address(url):
    """What a URL names, whatever its host, its version and its spelling of the project."""
    path = re.sub(r"/(v\d\w*|beta)/", "/", unquote(urlsplit(url).path), count=1)
    return re.sub(f"/projects/({NUMBER}|-)(?=/|$)", f"/projects/{PROJECT}", path)


def recorded_resources(case):
    """The last answer about each resource before the case began to delete."""
    end = json.loads((case / "case.json").read_text())["deleted_at"]
    found = {}
    for exchange in map(json.loads, (case / "exchanges.jsonl").read_text().splitlines()[:end]):
        where, body = address(exchange["url"]), exchange["response"]
        if exchange["method"] != "GET" or exchange["status"] != 200 or not body or "/operations" in where:
            continue
        items = body.get(where.rpartition("/")[2], body.get("items"))
        if "name" not in body and isinstance(items, list):
            found |= {f"{where}/{item['name'].rpartition('/')[2]}": item for item in items if "name" in item}
        elif "name" in body or "datasetReference" in body:
            found[where] = body
    return found


def answer_from(world, method, url):
    where = address(url)
    parent, _, word = where.rpartition("/")
    if where == f"/projects/{PROJECT}":
        return {"name": f"projects/{NUMBER}"}
    if where in world:
        return world[where]
    if word == "locations":
        return {"locations": [{"locationId": name.split("/")[4]} for name in world if "/keyRings/" in name]}
    if parent.endswith("/aggregated"):
        scopes = {}
        for name, body in world.items():
            if found := re.fullmatch(f"/compute/projects/{PROJECT}/(.*)/{word}/[^/]+", name):
                scopes.setdefault(found[1], {word: []})[word].append(body)
        return {"items": scopes}
    pattern = re.escape(where).replace("/\\-/", "/[^/]+/") + "/[^/]+"
    items = [body for name, body in world.items() if re.fullmatch(pattern, name)]
    key = "items" if where.startswith(("/compute", "/sql", "/storage")) else word.replace("serviceA", "a")
    return {key: items}


@pytest.mark.skipif(not RECORDINGS.is_dir(), reason="the recordings are absent")
def test_recorded_answers_give_manifests_that_plan_no_change(kedge):
    core = [kind["kind"] for kind in kedge("kinds", "-o", "json").json["kinds"] if kind["core"]]
    kinds = [kind for kind in core if "Policy" not in kind]
    kinds = [kind for kind in kinds + ["ComputeResourcePolicy"] if (RECORDINGS / kind).is_dir()]
    # Cases share a project unless they have a resource in common.
    worlds = []
    for case in sorted(case for kind in kinds for case in (RECORDINGS / kind).iterdir()):
        resources = recorded_resources(case)
        own = address("https://" + json.loads((case / "case.json").read_text())["resource"])
        own = [name for name in resources if name.endswith(own)]
        # A project can have only one assignment for a type of job.
        rivals = "/assignments/" if case.parent.name.endswith("Assignment") else "\n"
        world = next((each for each in worlds if not any(name in own or rivals in name for name in each)), None)
        if world is None:
            worlds.append(world := {})
        world |= {**resources, **world}

    exported = set()
    for world in worlds:
        with ScriptedCloud(lambda method, url: (200, answer_from(world, method, url), {})) as cloud:
            kedge.endpoint = cloud.url
            locations = {name.split("/")[4] for name in world if "/locations/" in name} | {"US"}
            done = export(kedge, *kinds, "--location", ",".join(locations))
            lost = re.findall(r"note: (.*(?:not exported|exported without|is gone).*)", done.err)
            assert [note for note in lost if not re.match(UNEXPORTABLE, note)] == []
            kedge("plan", "--direct", *kedge.cloud_flags(), *UNLIMITED, "-f", "-", "--exit-code", stdin=done.out)
            exported |= {kind for kind, _ in done.manifests}
    assert exported == set(kinds) - {"PubSubSnapshot", "ComputeInstance"}
