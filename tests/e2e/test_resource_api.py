"""The Kubernetes resource API on the Unix socket."""

import os
import pwd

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
        ("POST", f"{COLLECTION}?dryRun=All", topic("trial"), (400, "BadRequest")),
        ("DELETE", COLLECTION, None, (405, "MethodNotAllowed")),
    ]:
        assert refusal(daemon.api(method, path, body)) == expected, (method, path)

    answer = daemon.api("POST", COLLECTION, topic("typo", retention="600s"))
    assert refusal(answer) == (422, "Invalid")
    assert [cause["field"] for cause in answer[1]["details"]["causes"]] == ["spec.retention"]
    assert list(daemon.conditions()) == ["orders"]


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
