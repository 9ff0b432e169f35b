"""The Kubernetes resource API on the Unix socket."""

import json
import os
import pwd
from urllib.parse import quote

from calls import call
from kubectl import LAST_APPLIED
from manifests import PUBSUB, TOPICS, manifest, names_in, retaining, topic
from programs import wait_until

COLLECTION = f"/apis/{PUBSUB}/namespaces/default/pubsubtopics"
ORDERS = f"{COLLECTION}/orders"


def refusal(answer):
    code, status = answer
    assert (status["kind"], status["apiVersion"], status["status"], status["code"]) == ("Status", "v1", "Failure", code)
    assert status["message"]
    return code, status["reason"]


def test_create_read_update_delete(daemon, sandbox):
    code, created = daemon.api("POST", COLLECTION, retaining("orders", 600))
    assert (code, created["metadata"]["generation"]) == (201, 1)
    daemon.await_reason("orders", "UpToDate")

    edited = daemon.api("GET", ORDERS)[1]
    edited["spec"]["messageRetentionDuration"] = "900s"
    code, updated = daemon.api("PUT", ORDERS, edited)
    assert (code, updated["metadata"]["generation"], updated["metadata"]["uid"]) == (200, 2, created["metadata"]["uid"])
    wait_until(lambda: sandbox.resources()[TOPICS + "orders"]["messageRetentionDuration"] == "900s", "the update")

    code, deleting = daemon.api("DELETE", ORDERS)
    assert code == 200
    assert "deletionTimestamp" in deleting["metadata"]
    wait_until(lambda: daemon.api("GET", ORDERS)[0] == 404, "the object to go")
    assert sandbox.resources() == {}


def test_a_stale_resource_version_is_a_conflict(kedge, daemon):
    kedge.apply(retaining("orders", 600))
    stale = daemon.api("GET", ORDERS)[1]
    kedge.apply(retaining("orders", 900))
    assert refusal(daemon.api("PUT", ORDERS, stale)) == (409, "Conflict")
    assert daemon.api("GET", ORDERS)[1]["spec"] == {"messageRetentionDuration": "900s"}


def test_resource_version_is_a_journal_sequence_that_resyncs_leave_alone(kedge, sandbox):
    daemon = kedge.serve("--resync", "100ms")
    kedge.apply(topic("orders"))
    version = daemon.api("GET", ORDERS)[1]["metadata"]["resourceVersion"]
    assert int(version) == kedge.history("pubsubtopic", "orders", "status")[-1]["seq"]
    last = sandbox.calls()[-1]["n"]
    wait_until(lambda: len(sandbox.calls(last)) >= 3, "resyncs")
    assert daemon.api("GET", ORDERS)[1]["metadata"]["resourceVersion"] == version


def test_lists(kedge, daemon):
    kedge.apply(topic("orders", labels={"team": "shop"}), topic("drafts"), topic("clicks", namespace="data"))
    listing = daemon.api("GET", COLLECTION)[1]
    assert (listing["apiVersion"], listing["kind"]) == (PUBSUB, "PubSubTopicList")
    assert names_in(listing) == ["drafts", "orders"]
    assert names_in(daemon.api("GET", f"/apis/{PUBSUB}/pubsubtopics")[1]) == ["clicks", "drafts", "orders"]
    assert names_in(daemon.api("GET", f"{COLLECTION}?labelSelector=team+in+(shop,web)")[1]) == ["orders"]


def test_errors_are_status_objects(kedge, daemon):
    kedge.apply(topic("orders"))
    for method, path, body, expected in [
        ("GET", f"{COLLECTION}/absent", None, (404, "NotFound")),
        ("PUT", f"{COLLECTION}/absent", topic("absent"), (404, "NotFound")),
        ("DELETE", f"{COLLECTION}/absent", None, (404, "NotFound")),
        ("GET", COLLECTION.replace("v1beta1", "v9"), None, (404, "NotFound")),
        ("GET", "/nowhere", None, (404, "NotFound")),
        ("POST", COLLECTION, topic("orders"), (409, "AlreadyExists")),
        ("POST", COLLECTION, "{", (400, "BadRequest")),
        ("PUT", ORDERS, topic("another"), (400, "BadRequest")),
        ("POST", f"{COLLECTION}?dryRun=Some", topic("trial"), (400, "BadRequest")),
        ("DELETE", COLLECTION, None, (405, "MethodNotAllowed")),
    ]:
        assert refusal(daemon.api(method, path, body)) == expected, (method, path)

    answer = daemon.api("POST", COLLECTION, topic("typo", retention="600s"))
    assert refusal(answer) == (422, "Invalid")
    assert [cause["field"] for cause in answer[1]["details"]["causes"]] == ["spec.retention"]
    assert list(daemon.conditions()) == ["orders"]


def patch(daemon, path, media, body):
    return call(daemon.socket, "PATCH", path, body, {"Content-Type": f"application/{media}+json"})


def test_a_change_of_status_alone_is_no_conflict(daemon):
    created = daemon.api("POST", COLLECTION, retaining("orders", 600))[1]
    daemon.await_reason("orders", "UpToDate")
    created["spec"]["messageRetentionDuration"] = "900s"
    assert daemon.api("PUT", ORDERS, created)[0] == 200
    stale = {"metadata": {"resourceVersion": created["metadata"]["resourceVersion"]}}
    assert refusal(patch(daemon, ORDERS, "merge-patch", stale)) == (409, "Conflict")


def test_selectors_and_pages(kedge, daemon):
    kedge.apply(*(topic(f"t-{size}", labels={"size": str(size)}) for size in (1, 2, 3)), topic("none"))
    for query, names in [
        ("labelSelector=size>1,size<3", ["t-2"]),
        ("labelSelector=size+notin+(1,2)", ["none", "t-3"]),
        ("fieldSelector=metadata.name!=none,metadata.namespace=default&labelSelector=size!=1", ["t-2", "t-3"]),
    ]:
        assert names_in(daemon.api("GET", f"{COLLECTION}?{query.replace('>', '%3E').replace('<', '%3C')}")[1]) == names

    first = daemon.api("GET", f"{COLLECTION}?limit=2")[1]
    kedge.apply(topic("early"))
    rest = daemon.api("GET", f"{COLLECTION}?limit=2&continue={quote(first['metadata']['continue'])}")[1]
    assert (names_in(first), names_in(rest)) == (["none", "t-1"], ["t-2", "t-3"])
    assert rest["metadata"] == {"resourceVersion": first["metadata"]["resourceVersion"]}
    for query in ["limit=-1", "continue=x", "labelSelector=a+in+b", "fieldSelector=a", "includeObject=All"]:
        assert refusal(daemon.api("GET", f"{COLLECTION}?{query}")) == (400, "BadRequest"), query


def test_a_json_patch_is_done_whole_or_not_at_all(kedge, daemon):
    regions = "/spec/messageStoragePolicy/allowedPersistenceRegions"
    kedge.apply(topic("orders", labels={"a": "1"}, messageStoragePolicy={"allowedPersistenceRegions": ["us-east1"]}))
    operations = [
        {"op": "test", "path": "/status/conditions/0/status", "value": "True"},
        {"op": "add", "path": f"{regions}/-", "value": "us-west1"},
        {"op": "move", "from": f"{regions}/1", "path": f"{regions}/0"},
        {"op": "copy", "from": "/metadata/labels", "path": "/metadata/annotations"},
        {"op": "move", "from": "/metadata/annotations/a", "path": "/metadata/annotations/x.test~1a"},
        {"op": "replace", "path": "/metadata/labels/a", "value": "2"},
    ]
    doubling = [{"op": "copy", "from": "/metadata", "path": f"/metadata/{number}"} for number in range(40)]
    for wrong in [
        [{"op": "test", "path": "/metadata/labels/a", "value": "1"}],
        [{"op": "remove", "path": f"{regions}/2"}],
        [{"op": "add", "path": "/spec/a/b", "value": 1}],
        [{"op": "remove", "path": ""}],
        [{"op": "add"}],
        doubling,
        operations[:1] * 1000,
    ]:
        assert refusal(patch(daemon, ORDERS, "json-patch", operations + wrong)) == (422, "Invalid"), wrong[0]
    patched = patch(daemon, ORDERS, "json-patch", operations)[1]
    assert patched["spec"]["messageStoragePolicy"]["allowedPersistenceRegions"] == ["us-west1", "us-east1"]
    metadata = patched["metadata"]
    assert (metadata["generation"], metadata["labels"], metadata["annotations"]) == (2, {"a": "2"}, {"x.test/a": "1"})


def test_the_last_applied_annotation_is_no_way_around_the_bound_on_an_object(daemon):
    huge = topic("orders", annotations={LAST_APPLIED: json.dumps({"x" * (9 << 20): True})})
    assert refusal(daemon.api("POST", COLLECTION, huge)) == (422, "Invalid")


def test_a_strategic_patch_can_replace_a_map(kedge, daemon):
    kedge.apply({**manifest("v1", "Secret", "keys"), "stringData": {"a": "1", "b": "2"}})
    path = "/api/v1/namespaces/default/secrets/keys"
    replaced = patch(daemon, path, "strategic-merge-patch", {"data": {"$patch": "replace", "c": "Mw=="}})[1]
    assert replaced["data"] == {"c": "(sensitive)"}
    assert refusal(patch(daemon, path, "strategic-merge-patch", {"$retainKeys": []})) == (400, "BadRequest")
    broken = call(daemon.socket, "PUT", path, b"k8s\0\xff", {"Content-Type": "application/vnd.kubernetes.protobuf"})
    assert refusal(broken) == (400, "BadRequest")


def test_a_delete_heeds_its_options(kedge, daemon):
    kedge.apply(topic("orders"))
    metadata = daemon.api("GET", ORDERS)[1]["metadata"]
    for options, code in [
        ({"preconditions": {"uid": "another"}}, 409),
        ({"preconditions": {"resourceVersion": "1"}}, 409),
        ({"propagationPolicy": "orphan"}, 400),
        ({"dryRun": "All"}, 400),
        ({"dryRun": ["All"]}, 200),
    ]:
        assert daemon.api("DELETE", ORDERS, options)[0] == code, options
    holding = {name: metadata[name] for name in ("uid", "resourceVersion")}
    assert "deletionTimestamp" in daemon.api("DELETE", ORDERS, {"preconditions": holding})[1]["metadata"]


def test_a_slip_in_an_option_that_holds_a_change_back_is_refused(kedge, daemon):
    kedge.apply(topic("orders"))
    for method, query, body in [
        *[("DELETE", query, None) for query in ("dryrun=All", "dry-run=server", "dryRun", "propagationPolicy=")],
        ("DELETE", "propagationPolicy=orphan", {"propagationPolicy": "Background"}),
        ("DELETE", "", {"propogationPolicy": "Orphan"}),
        ("DELETE", "", {"propagationPolicy": ["Orphan"]}),
        ("DELETE", "", {"orphanDependents": "true"}),
        ("DELETE", "", {"precondition": {"uid": "another"}}),
        ("PUT", "dryrun=All", retaining("orders", 900)),
    ]:
        assert refusal(daemon.api(method, f"{ORDERS}?{query}", body)) == (400, "BadRequest"), (query, body)
    assert "unchanged" in kedge.apply(topic("orders")).out


def test_an_orphaning_delete_abandons(kedge, daemon, sandbox):
    kedge.apply(topic("orders"))
    assert daemon.api("DELETE", ORDERS, {"propagationPolicy": "Orphan"})[0] == 200
    wait_until(lambda: not daemon.conditions(), "the object to go")
    assert list(sandbox.resources()) == [TOPICS + "orders"]


def test_a_namespace_that_holds_objects_stays(kedge, daemon):
    assert daemon.api("POST", "/api/v1/namespaces", manifest("v1", "Namespace", "shop"))[0] == 201
    kedge.apply(topic("orders", namespace="shop"))
    assert refusal(daemon.api("DELETE", "/api/v1/namespaces/shop")) == (422, "Invalid")
    assert daemon.api("GET", "/api/v1/namespaces/shop")[1]["status"] == {"phase": "Active"}


def test_the_journal_names_the_caller(kedge, daemon):
    daemon.api("POST", COLLECTION, topic("orders"))
    kedge("delete", "pubsubtopic", "orders", "--wait")
    caller = f"{pwd.getpwuid(os.geteuid()).pw_name} (uid {os.geteuid()})"
    for kind_of_event in ["apply", "delete"]:
        assert [event["caller"] for event in kedge.history("pubsubtopic", "orders", kind_of_event)] == [caller]
