"""Watches, as a client of the Kubernetes API sees them."""

import json
import resource
from contextlib import ExitStack, closing
from itertools import islice

import pytest

from calls import UnixConnection
from manifests import PUBSUB, manifest, topic

COLLECTION = f"/apis/{PUBSUB}/namespaces/default/pubsubtopics"
NAMESPACES = "/api/v1/namespaces"
EVENTS = "/api/v1/events"


@pytest.fixture
def watch(kedge):
    """Opens a watch, and gives its lines as (type, object)."""
    with ExitStack() as connections:

        def open_watch(query, path=COLLECTION):
            connection = connections.enter_context(closing(UnixConnection(kedge.socket)))
            connection.request("GET", f"{path}?watch=true&{query}")
            response = connection.getresponse()
            assert response.status == 200
            return ((line["type"], line["object"]) for line in map(json.loads, response))

        yield open_watch


def version_of(item):
    return item["metadata"]["resourceVersion"]


def test_a_watch_from_a_lists_version_misses_nothing_and_ends_with_a_bookmark(kedge, daemon, watch):
    kedge.apply(topic("earlier"))
    since = version_of(daemon.api("GET", COLLECTION)[1])
    kedge.apply(topic("orders"), topic("elsewhere", namespace="data"))
    kedge("delete", "pubsubtopic", "orders", "--wait")
    *changes, mark = watch(f"resourceVersion={since}&timeoutSeconds=1&allowWatchBookmarks=true")
    assert [kind for kind, _ in changes] == ["ADDED", *["MODIFIED"] * (len(changes) - 2), "DELETED"]
    assert {item["metadata"]["name"] for _, item in changes} == {"orders"}
    versions = [int(version_of(item)) for _, item in changes]
    assert int(since) < versions[0] and versions == sorted(set(versions))
    assert mark[0] == "BOOKMARK" and int(version_of(mark[1])) >= versions[-1]
    assert next(watch(f"resourceVersion={versions[1]}")) == changes[2]


def test_the_first_list_of_events_of_a_busy_daemon_can_be_watched_from(kedge, watch):
    for attempt in range(3):
        daemon = kedge.serve("--rate-limit", "off")
        kedge("apply", "-f", kedge.file(*(topic(f"t-{attempt}-{number}") for number in range(500))))
        since = version_of(daemon.api("GET", f"{EVENTS}?limit=1")[1])
        kedge("apply", "-f", kedge.file(topic(f"last-{attempt}")))
        assert next(watch(f"resourceVersion={since}", EVENTS))[0] == "ADDED"
        daemon.stop()


def test_objects_enter_and_leave_a_selector_after_the_initial_events(kedge, daemon, watch):
    def apply(name, team):
        kedge.apply(manifest("v1", "Namespace", name, labels={"team": team}))

    apply("a", "shop")
    apply("b", "data")
    lines = watch("labelSelector=team%3Dshop&sendInitialEvents=true&allowWatchBookmarks=true", NAMESPACES)
    apply("b", "shop")
    apply("a", "data")
    seen = list(islice((line for line in lines if line[0] != "MODIFIED"), 4))
    assert [(kind, item["metadata"].get("name")) for kind, item in seen] == [
        ("ADDED", "a"),
        ("BOOKMARK", None),
        ("ADDED", "b"),
        ("DELETED", "a"),
    ]
    assert seen[1][1]["metadata"]["annotations"] == {"k8s.io/initial-events-end": "true"}
    assert seen[-1][1]["metadata"]["labels"] == seen[0][1]["metadata"]["labels"]


def test_a_version_that_is_too_old_or_too_new_is_gone(kedge, daemon, watch):
    kedge.apply(topic("orders"))
    for version in [1, 10**9]:
        [(kind, status)] = watch(f"resourceVersion={version}")
        assert (kind, status["code"], status["reason"]) == ("ERROR", 410, "Expired")


def test_a_change_that_cannot_be_synced_is_told_to_nobody(kedge, daemon, watch):
    kedge.apply(topic("kept"))
    lines = watch("")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    assert daemon.api("POST", COLLECTION, topic("lost"))[0] == 503
    assert [item["metadata"]["name"] for _, item in lines] == ["kept"]


def test_a_stalled_watcher_is_dropped_and_holds_up_no_other(daemon, watch):
    since = version_of(daemon.api("GET", NAMESPACES)[1])
    stalled, reading = (watch(f"resourceVersion={since}", NAMESPACES) for _ in range(2))
    count = 40
    for number in range(count):
        big = manifest("v1", "Namespace", "big", annotations={"filler": f"{number:03}" + "x" * 900_000})
        assert daemon.api(*(("PUT", f"{NAMESPACES}/big") if number else ("POST", NAMESPACES)), big)[0] in (200, 201)
        assert any(item["metadata"]["generation"] == number + 1 for _, item in reading)
    *changes, (kind, status) = stalled
    assert len(changes) < 10
    assert (kind, status["code"]) == ("ERROR", 410)
