"""The TLS port: who is let in, and what each kind of credential may do."""

import json
import signal
import socket
import ssl
from contextlib import closing
from http.client import IncompleteRead

import pytest
import yaml

from kedge import Kedge
from manifests import PUBSUB, TOPICS, manifest, names_in, subscription, topic
from programs import environment, program, run, wait_until
from remote import Remote, serve_tls

GROUP = f"/apis/{PUBSUB}"
OWN = "/kedge/v1"


def secret(name, namespace):
    return {**manifest("v1", "Secret", name, namespace), "stringData": {"password": "hunter2"}}


def named(kind, namespace, name):
    return {"objects": [{"kind": kind, "namespace": namespace, "name": name}]}


def let_through(remote, requests):
    return [request for request in requests if remote.api(*request)[0] != 403]


@pytest.fixture
def daemon(kedge):
    return serve_tls(kedge)


@pytest.fixture
def estate(kedge, daemon):
    spaces = [manifest("v1", "Namespace", name) for name in ("shop", "bank")]
    topics = [topic("orders", namespace="shop"), topic("ledger", namespace="bank"), topic("plain")]
    kedge.apply(*spaces, *topics, secret("login", "shop"))


def test_kedges_commands_work_over_tls_and_the_journal_names_the_user(kedge, daemon, sandbox):
    ann = Remote(kedge, "--user", "ann")
    ann.kedge("apply", "-f", kedge.file(topic("orders")), "--wait")
    assert TOPICS + "orders" in sandbox.resources()
    assert f"ann (credential {ann.id})" in kedge("history", "pubsubtopic", "orders").out

    get = [program("kedge"), "get", "pubsubtopics"]
    nowhere = kedge.folder / "no.sock"
    assert "orders" in run(get, environment(kedge.folder, KEDGE_KUBECONFIG=ann.path, KEDGE_SOCKET=nowhere)).out
    assert "no.sock" in run(get, environment(kedge.folder, KUBECONFIG=ann.path, KEDGE_SOCKET=nowhere), 1).err
    assert "no current context" in kedge("get", "--kubeconfig", kedge.write("empty.yaml", ""), status=1).err

    assert let_through(ann, [("POST", f"{OWN}/credentials", {"user": "eve"}), ("GET", f"{OWN}/credentials")]) == []
    assert let_through(ann, [("POST", f"{OWN}/revoke", {"user": "ann"})]) == []
    access = kedge.data_dir / "access"
    assert {path.stat().st_mode & 0o777 for path in access.iterdir()} == {0o600}
    key_line = ann.key.splitlines()[2].encode()
    files = [path for path in kedge.data_dir.rglob("*") if path.is_file()]
    assert [path for path in [*files, daemon.log_file] if key_line in path.read_bytes()] == []


def test_kubectl_takes_the_kubeconfig_and_is_told_what_it_may_do(kedge, estate):
    shop = Remote(kedge, "--namespace", "shop", "--server", f"https://localhost:{Remote(kedge).server.port}")
    assert names_in(shop.kubectl("get", "--raw", f"{GROUP}/namespaces/shop/pubsubtopics").json) == ["orders"]
    assert "Forbidden" in shop.kubectl("get", "--raw", f"{GROUP}/pubsubtopics", status=1).err
    assert "another user" in shop.kubectl("get", "--raw", "/version", "--as", "root", status=1).err
    assert shop.kubectl("auth", "can-i", "delete", "pubsubtopics").out == "yes\n"
    assert shop.kubectl("auth", "can-i", "get", "pubsubtopics", "-n", "bank", status=1).out == "no\n"
    assert "created" in shop.kubectl("apply", "-f", kedge.file(subscription("reader", "orders"))).out
    assert "Events:" in shop.kubectl("describe", "pubsubsubscription", "reader").out
    for remote in (shop, Remote(kedge, "--read-only")):
        assert "Active" in remote.kubectl("describe", "namespace", "shop").out
    assert "created" in shop.kubectl("create", "secret", "generic", "token", "--from-literal", "a=b").out
    kedge("access", "revoke", shop.id)
    assert "is revoked" in shop.kubectl("get", "--raw", "/version", status=1).err


def test_the_servers_certificate_covers_the_name_that_a_credential_was_issued_for(kedge, daemon):
    def shake_hands(remote):
        with socket.create_connection(("127.0.0.1", daemon.port)) as plain:
            remote.context().wrap_socket(plain, server_hostname="kedge.test").close()

    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(Remote(kedge))
    remote = Remote(kedge, "--server", "https://kedge.test:6443")
    shake_hands(remote)
    daemon.stop()
    daemon = serve_tls(kedge)
    shake_hands(remote)


def test_no_certificate_or_another_authoritys_gets_401_before_any_body(kedge, daemon, sandbox, tmp_path_factory):
    other = Kedge(tmp_path_factory.mktemp("o"), sandbox.url)
    with other.daemons:
        serve_tls(other)
        foreign = Remote(other).pair
    stranger = Remote(kedge)
    for stranger.pair in (None, foreign):
        status, answer = stranger.api("GET", "/version")
        assert (status, answer["kind"], answer["reason"]) == (401, "Status", "Unauthorized")
        with closing(stranger.connect()) as connection:
            connection.request("POST", f"{OWN}/apply", headers={"Content-Length": "100000000"})
            assert connection.getresponse().status == 401


def test_unfinished_requests_cannot_fill_the_memory(kedge, daemon):
    reader = Remote(kedge, "--read-only")
    most = b" " * (100 << 20)
    with closing(reader.connect()) as first, closing(reader.connect()) as second, closing(reader.connect()) as last:
        for connection in (first, second, last):
            connection.request("POST", f"{OWN}/apply", most, {"Content-Length": str(len(most) + 1)})
        last.send(b" ")
        assert last.getresponse().status == 403
        with pytest.raises(OSError):
            first.send(b" ")
            first.getresponse()


def test_revocation_and_expiry_hold_on_open_connections_and_after_a_kill(kedge, daemon):
    ann, laptop, bob = (Remote(kedge, "--user", user) for user in ("ann", "ann", "bob"))
    with closing(ann.connect()) as connection:
        connection.request("GET", f"{OWN}/pauses")
        assert json.loads(connection.getresponse().read()) == {"pauses": []}
        assert len(kedge("access", "revoke", "--user", "ann").out.splitlines()) == 2
        assert connection.sock.recv(1) == b""
    brief = Remote(kedge, "--user", "eve", "--for", "1ms")
    wait_until(lambda: brief.api("GET", f"{OWN}/pauses")[0] == 401, "the credential to expire")

    daemon.stop(signal.SIGKILL)
    serve_tls(kedge, port=daemon.port)
    assert [remote.api("GET", f"{OWN}/pauses")[0] for remote in (ann, laptop, bob, brief)] == [401, 401, 200, 401]
    assert "is expired" in brief.kedge("get", status=1).err
    listed = kedge("access", "list", "-o", "json").json["credentials"]
    assert [entry["state"] for entry in listed] == ["revoked", "revoked", "valid", "expired"]
    assert "no credential has" in kedge("access", "revoke", "--user", "nobody", status=1).err


def test_a_watch_keeps_to_its_namespace_and_ends_with_its_credential(kedge, estate):
    def watch(remote):
        connection = remote.connect()
        connection.request("GET", f"{GROUP}/namespaces/shop/pubsubtopics?watch=true")
        events = connection.getresponse()
        assert json.loads(events.readline())["object"]["metadata"]["name"] == "orders"
        return events

    expiring = watch(Remote(kedge, "--namespace", "shop", "--for", "3s"))
    shop = Remote(kedge, "--namespace", "shop")
    with expiring, watch(shop) as revoked:
        kedge.apply(topic("vault", namespace="bank"))
        kedge.apply(topic("carts", namespace="shop"))
        assert json.loads(revoked.readline())["object"]["metadata"]["name"] == "carts"
        kedge("access", "revoke", shop.id)
        kedge.apply(topic("late", namespace="shop"))
        with pytest.raises(IncompleteRead) as cut:
            revoked.read()
        assert b'"late"' not in cut.value.partial
        with pytest.raises(IncompleteRead):
            expiring.read()


def test_bad_orders_and_a_damaged_list_are_refused(kedge):
    daemon = kedge.serve()
    assert "--listen" in kedge("kubeconfig", status=1).err
    assert not (kedge.data_dir / "access").exists()
    daemon.stop()
    daemon = serve_tls(kedge)
    kedge("kubeconfig", "--namespace", "", status=2)
    for wrong in ({"user": "root (uid 0)"}, {"namespace": ""}, {"readonly": True}, {"server": "https://a,DNS:b"}):
        assert daemon.api("POST", f"{OWN}/credentials", {"user": "ann", **wrong})[0] == 400
    Remote(kedge, "--read-only")
    daemon.stop()
    listing = kedge.data_dir / "access/credentials.json"
    listing.write_text(listing.read_text().replace("readOnly", "readonly"))
    assert "credentials.json is damaged" in kedge.refused_start("--listen", "127.0.0.1:0")


def test_a_read_only_credential_changes_nothing_and_sees_no_secret(kedge, estate):
    reader = Remote(kedge, "--read-only")
    topics = f"{GROUP}/namespaces/shop/pubsubtopics"
    orders = named("PubSubTopic", "shop", "orders")
    assert let_through(reader, [
        ("POST", topics, topic("new")),
        ("POST", f"{topics}?dryRun=All", topic("new")),
        *[(method, f"{topics}/orders", topic("orders")) for method in ("PUT", "PATCH", "DELETE")],
        *[("POST", f"{OWN}/{route}", orders) for route in ("apply", "delete", "pause", "resume", "sync", "prune")],
        ("POST", f"{OWN}/plan", {"documents": [secret("login", "shop")]}),
        ("GET", "/api/v1/secrets"),
        ("GET", "/api/v1/namespaces/shop/secrets/login"),
        ("GET", "/api/v1/secrets?watch=true&timeoutSeconds=1"),
        *[("GET", f"{OWN}/{route}?kind=SECRETS.x&namespace=shop&name=login") for route in ("objects", "history")],
        *[("GET", f"{OWN}/{route}") for route in ("connection?name=db", "folder", "doctor", "not-yet-invented")],
    ]) == []  # fmt: skip
    assert reader.api("GET", "/api/v1/watch/secrets")[0] == 404
    assert names_in(reader.kedge("get", "-A", "-o", "json").json) == ["bank", "ledger", "orders", "plain", "shop"]
    assert {entry["name"] for entry in reader.kedge("plan", "-o", "json").json["resources"]} >= {"orders", "ledger"}
    for words in (["plan"], ["drift"], ["history", "--all"]):
        assert "login" not in reader.kedge(*words, "-o", "json").out


def test_a_namespaced_credential_is_refused_all_that_lies_outside(kedge, estate):
    shop = Remote(kedge, "--namespace", "shop")
    assert "may name any project" in shop.issued.err
    ledger = named("PubSubTopic", "bank", "ledger")
    tap = manifest(PUBSUB, "PubSubSubscription", "tap", topicRef={"name": "ledger", "namespace": "bank"})
    password = {"valueFrom": {"secretKeyRef": {"name": "root", "key": "password", "namespace": "bank"}}}
    foreign = [
        topic("new", namespace="bank"),
        tap,
        manifest("sql.cnrm.cloud.google.com/v1beta1", "SQLUser", "u", instanceRef={"name": "db"}, password=password),
        manifest("v1", "Namespace", "shop"),
        manifest("gcp.crossplane.io/v1beta1", "ProviderConfig", "default", projectID="bank-project"),
        manifest("database.gcp.crossplane.io/v1beta1", "CloudSQLInstance", "db", forProvider={}),
    ]
    taps = f"{GROUP}/namespaces/shop/pubsubsubscriptions"
    kedge.apply(subscription("mine", "orders", namespace="shop"))
    kedge("apply", "-f", kedge.file(tap), "-n", "shop")
    assert let_through(shop, [
        *[("GET", f"{GROUP}{path}") for path in ("/pubsubtopics", "/namespaces/bank/pubsubtopics/ledger")],
        *[("GET", f"/api/v1/{path}") for path in ("namespaces", "namespaces/bank", "secrets", "events")],
        ("GET", "/apis/database.gcp.crossplane.io/v1beta1/cloudsqlinstances"),
        *[(method, "/api/v1/namespaces/shop", foreign[3]) for method in ("PUT", "PATCH", "DELETE")],
        ("POST", taps, tap),
        ("POST", taps, "spec: {topicRef: {<<: {namespace: bank}, name: ledger}}"),
        ("PATCH", f"{taps}/mine", {"spec": {"topicRef": {"namespace": "bank"}}}),
        ("PATCH", f"{taps}/mine", [{"op": "add", "path": "/spec/topicRef/namespace", "value": "bank"}]),
        ("PATCH", f"{taps}/mine", [{"op": "copy", "from": "/metadata/labels/a", "path": "/spec/topicRef/namespace"}]),
        ("PATCH", f"{taps}/tap", {"spec": {"topicRef": {"name": "another"}}}),
        *[("GET", f"{OWN}/{route}{query}") for route in ("objects", "history", "drift", "connection")
          for query in ("?all=true", "?namespace=bank", "?namespace=shop&namespace=bank", "?namespace=shop&kind=ns")],
        *[("POST", f"{OWN}/{route}", body)
          for route in ("apply", "plan", "delete", "progress", "pause", "resume", "sync")
          for body in ({}, {"namespace": "bank"}, {"namespace": "shop", **ledger}, named("Namespace", "shop", "bank"),
                       {"documents": [topic("orders", namespace="shop")]})],
        *[("POST", f"{OWN}/{route}", {"namespace": "shop", "documents": [topic("fine"), document]})
          for route in ("apply", "plan") for document in foreign],
    ]) == []  # fmt: skip


def test_a_namespaced_credential_can_skip_what_kedge_lacks_and_is_told_where_a_slip_is(kedge, daemon):
    shop = Remote(kedge, "--namespace", "shop")
    dump = kedge.file(topic("orders"), manifest("redis.cnrm.cloud.google.com/v1beta1", "RedisCluster", "cache"))
    body = {"namespace": "shop", "documents": list(yaml.safe_load_all(dump.read_text()))}
    assert shop.api("POST", f"{OWN}/apply", body)[0] == 422
    assert f"{dump}:" in shop.kedge("apply", "-f", dump, status=1).err
    plan = shop.api("POST", f"{OWN}/plan", {**body, "skipUnsupported": True})[1]
    assert [entry["name"] for entry in plan["leftOut"]] == ["cache"]
    shop.kedge("apply", "-f", dump, "--skip-unsupported")
    assert list(daemon.conditions()) == ["orders"]


def test_a_namespaced_credential_works_within_and_hears_of_nothing_else(kedge, estate, sandbox):
    shop = Remote(kedge, "--namespace", "shop")
    audit = kedge.file(topic("audit", labels={"namespace": "bank"}), subscription("reader", "audit"))
    shop.kedge("plan", "-f", audit)
    shop.kedge("apply", "-f", audit, "--wait")
    assert names_in(shop.kedge("get", "-o", "json").json) == ["audit", "login", "orders", "reader"]
    assert "audit" in shop.kedge("history", "pubsubtopic", "audit").out
    recent = shop.kedge("history", "--all", "-o", "json").out
    assert "audit" in recent and "ledger" not in recent
    assert "ledger" not in shop.kedge("drift", "-o", "json").out + shop.kedge("sync").out
    shop.kedge("delete", "-f", audit, "--wait")
    assert TOPICS + "audit" not in sandbox.resources()

    for taken, title in (("ledger", "bank/ledger"), ("plain", "PubSubTopic plain")):
        rival = kedge.file(topic("mine", namespace="shop", resourceID=taken))
        assert title in kedge("apply", "-f", rival, status=1).err
        refusal = shop.kedge("apply", "-f", rival, status=1).err
        assert "an object outside this namespace already stands for" in refusal and title not in refusal

    kedge("pause", "-n", "bank")
    kedge("pause")
    shop.kedge("pause")
    pauses = shop.kedge("pauses", "-o", "json").json["pauses"]
    assert sorted((pause["namespace"], "objects" in pause) for pause in pauses) == [("", False), ("shop", True)]
    shop.kedge("resume")
    assert sorted(pause["namespace"] for pause in kedge("pauses", "-o", "json").json["pauses"]) == ["", "bank"]
