"""`kedge doctor`, through a daemon and without one."""

import json
import signal
import socket
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

from manifests import PROJECT, manifest, subscription, topic
from programs import ROOT, environment, program, run

TOKEN = {"GOOGLE_OAUTH_ACCESS_TOKEN": "stand-in"}


def found(output, topic_name, result):
    checks = output.json["checks"]
    return " / ".join(c["message"] for c in checks if (c["topic"], c["result"]) == (topic_name, result))


def alone(kedge, *flags, endpoint=None, status=0):
    words = ["doctor", "--data-dir", kedge.data_dir, "--endpoint", endpoint or kedge.endpoint, "--project", PROJECT]
    return run([program("kedge"), *words, "-o", "json", *flags], environment(kedge.folder, **TOKEN), status)


def test_it_asks_for_what_the_applied_objects_need_and_names_what_is_missing(kedge, sandbox):
    daemon = kedge.serve(env=TOKEN)
    project = {"apiVersion": "resourcemanager.cnrm.cloud.google.com/v1beta1", "kind": "Project", "external": PROJECT}
    grant = manifest("iam.cnrm.cloud.google.com/v1beta1", "IAMPolicyMember", "viewer", resourceRef=project,
                     role="roles/viewer", member="user:ann@example.com")  # fmt: skip
    kedge.apply(topic("orders"), subscription("reader", "orders"), grant)
    kedge.apply(subscription("reader", "orders", annotations={"kedge/mode": "observe"}))
    before = len(sandbox.calls())
    healthy = kedge("doctor", "-o", "json")
    assert {check["topic"] for check in healthy.json["checks"] if check["result"] == "ok"} >= {
        "config", "reach", "clock", "credentials", "permissions"
    }  # fmt: skip
    (posted,) = [call for call in sandbox.calls()[before:] if call["method"] != "GET"]
    assert f"/v3/projects/{PROJECT}:testIamPermissions" in json.dumps(posted)
    asked = json.dumps(posted)
    assert "pubsub.subscriptions.get" in asked and "pubsub.subscriptions.create" not in asked
    assert "resourcemanager.projects.setIamPolicy" in asked

    sandbox.settings(
        deniedPermissions="pubsub.topics.update,pubsub.subscriptions.get", untestablePermissions="pubsub.topics.list"
    )
    assert "Grant it a role" in kedge("doctor", status=1).out
    through_daemon = kedge("doctor", "-o", "json", status=1)
    daemon.stop()
    files = {path: path.read_bytes() for path in kedge.data_dir.rglob("*") if path.is_file()}
    for report in (through_daemon, alone(kedge, status=1)):
        assert found(report, "permissions", "failed").endswith("for PubSubTopic: pubsub.topics.update")
        assert found(report, "permissions", "warning").endswith("for PubSubSubscription: pubsub.subscriptions.get")
        assert found(report, "permissions", "unchecked").endswith("cannot be asked about pubsub.topics.list")
    assert files == {path: path.read_bytes() for path in kedge.data_dir.rglob("*") if path.is_file()}


def test_a_database_that_will_be_abandoned_still_has_its_root_removed(kedge, sandbox):
    kedge.serve(env=TOKEN)
    keep = {"cnrm.cloud.google.com/deletion-policy": "abandon"}
    spec = {"region": "us-central1", "databaseVersion": "MYSQL_8_0", "settings": {"tier": "db-f1-micro"}}
    kedge.apply(manifest("sql.cnrm.cloud.google.com/v1beta1", "SQLInstance", "db", annotations=keep, **spec))
    sandbox.settings(deniedPermissions="cloudsql.instances.delete,cloudsql.users.delete")
    report = kedge("doctor", "-o", "json", status=1)
    assert found(report, "permissions", "failed").endswith("for SQLInstance: cloudsql.users.delete")


def test_it_is_not_content_while_the_daemons_own_calls_are_refused(kedge, sandbox):
    daemon = kedge.serve(env=TOKEN)
    sandbox.fault(path="/topics/orders", status=403, message="Cloud Pub/Sub API is disabled", count=-1)
    sandbox.fault(method="PUT", path="/topics/odd", status=400, message="too odd", count=-1)
    kedge("apply", "-f", kedge.file(topic("orders"), topic("odd")))
    for name in ("orders", "odd"):
        daemon.await_reason(name, "UpdateFailed")
    report = kedge("doctor", "-o", "json", status=1)
    assert "API is disabled" in found(report, "objects", "failed")
    assert "too odd" in found(report, "objects", "warning")
    sandbox.clear_faults()
    kedge.apply(topic("orders"))
    assert found(kedge("doctor", "-o", "json"), "objects", "failed") == ""


def test_it_warns_of_what_will_be_missing_once_writes_begin(kedge, sandbox):
    daemon = kedge.serve(env=TOKEN)
    kedge.apply(topic("orders"))
    sandbox.settings(deniedPermissions="pubsub.topics.update")
    kedge("pause")
    paused = kedge("doctor", "-o", "json")
    kedge("resume")
    daemon.stop()
    kedge.serve("--mode", "observe", env=TOKEN)
    for report in (paused, kedge("doctor", "-o", "json")):
        assert found(report, "permissions", "warning").endswith("will lack, for PubSubTopic: pubsub.topics.update")
        assert found(report, "permissions", "ok") == ""


def test_it_says_why_a_daemon_will_not_start(kedge):
    assert "--data-dir" in kedge("doctor", status=1).out
    report = alone(kedge, "--config", kedge.write("bad.yaml", "resink: 1m\n"), status=1)
    assert "resink" in found(report, "config", "failed")
    report = alone(kedge, "--credentials", kedge.write("key.json", "{"), status=1)
    assert "key.json" in found(report, "credentials", "failed")
    assert not kedge.data_dir.exists()
    assert "has no journal" in found(report, "data", "unchecked")

    daemon = kedge.serve(env=TOKEN)
    kedge.apply({**manifest("v1", "Secret", "login"), "stringData": {"password": "hunter2"}})
    daemon.stop()
    (kedge.data_dir / "vault.key").unlink()
    assert "vault.key" in found(alone(kedge, status=1), "data", "failed")


def test_it_tells_a_rejected_token_from_an_account_that_cannot_be_impersonated(kedge, sandbox):
    config = kedge.write("config.yaml", "namespaces: {shop: {serviceAccount: shop@demo.iam.gserviceaccount.com}}\n")
    report = alone(kedge, "--config", config, status=1)
    assert "own account is accepted" in found(report, "credentials", "ok")
    assert "shop@demo.iam.gserviceaccount.com gets no token" in found(report, "credentials", "failed")
    sandbox.settings(token="another")
    report = alone(kedge, status=1)
    assert "own account is not accepted" in found(report, "credentials", "failed")
    assert "stand-in" not in report.out


def test_it_notices_a_cloud_that_is_out_of_reach_and_a_clock_that_is_off(kedge):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        report = alone(kedge, endpoint=f"http://127.0.0.1:{deaf.getsockname()[1]}", status=1)
    assert "refused" in found(report, "reach", "failed")
    assert found(report, "credentials", "unchecked")

    class AnHourAhead(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

        def date_time_string(self, timestamp=None):
            return formatdate(time.time() + 3600, usegmt=True)

    with HTTPServer(("127.0.0.1", 0), AnHourAhead) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        report = alone(kedge, endpoint=f"http://127.0.0.1:{server.server_port}", status=1)
        server.shutdown()
    assert "behind" in found(report, "clock", "failed")
    assert "could not be tried" in found(report, "credentials", "unchecked")


def test_a_gateway_with_nothing_behind_it_is_no_answer(kedge):
    class BadGateway(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(502)

    with HTTPServer(("127.0.0.1", 0), BadGateway) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        report = alone(kedge, endpoint=f"http://127.0.0.1:{server.server_port}", status=1)
        server.shutdown()
    assert "502" in found(report, "reach", "failed")
    assert found(report, "credentials", "ok") == ""


def test_each_core_kind_with_calls_of_its_own_lists_permissions():
    texts = {path.stem: path.read_text() for path in (ROOT / "reconcilers/catalog").rglob("*.txtpb")}
    with_calls = [kind for kind, text in texts.items() if "\napi {" in text and "\ncore: true" in text]
    assert len(with_calls) > 30
    assert [kind for kind in with_calls if "\n  permissions: [" not in texts[kind]] == []
    assert '"cloudkms.locations.list"' in texts["KMSKeyRing"]


def test_a_daemon_tells_of_a_refused_reload_and_a_refused_folder(kedge):
    config = kedge.write("config.yaml", "resync: 1h\n")
    source = kedge.folder / "source"
    source.mkdir()
    (source / "topic.yaml").write_text("kind: [")
    daemon = kedge.serve("--config", config, "--manifests", source, env=TOKEN)
    daemon.await_log("is refused, and the last good set stays")
    config.write_text("resnyc: 1h\n")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.await_log("the config is refused")
    output = kedge("doctor", "-o", "json", status=1)
    assert "config.yaml:1" in found(output, "config", "failed")
    assert "topic.yaml" in found(output, "folder", "failed")

    config.write_text("resync: 1h\n")
    (source / "topic.yaml").write_text(json.dumps(topic("orders")))
    daemon.process.send_signal(signal.SIGHUP)
    daemon.await_log("is good again")
    assert found(kedge("doctor", "-o", "json"), "folder", "ok")
