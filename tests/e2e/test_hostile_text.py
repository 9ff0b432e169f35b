"""Text from manifests, kind files and answers cannot steer a call, forge a log line or reach a terminal."""

import json
import re

import pytest
import yaml

from manifests import PROJECT, in_project, manifest, subscription, topic
from own_kind import KINDS_DIR
from programs import wait_until
from scripted_cloud import ScriptedCloud

CONTROLS = "a\x1b[2J\r\nforged\x7f\x85\x9b"
NOT_FOUND = 404, {"error": {"code": 404, "status": "NOT_FOUND", "message": "Not found"}}, {}


def assert_harmless(text):
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|^forged", text, re.MULTILINE), repr(text)


@pytest.mark.parametrize("text", ["a/b", "..", "a?b", "a#b", "%2e", CONTROLS])
def test_a_name_that_could_steer_a_call_is_refused(kedge, text):
    documents = [
        topic(text),
        topic("a", namespace=text),
        topic("b", resourceID=text),
        topic("c", annotations=in_project(text)),
        subscription("d", text),
    ]
    said = kedge("validate", "-f", kedge.file(*documents), status=1).err
    assert_harmless(said)
    for field in ["metadata.name:", "metadata.namespace:", "spec.resourceID:", "project-id", "spec.topicRef.name:"]:
        assert field in said


def test_a_files_name_cannot_start_a_line(kedge):
    kedge.write(f"folder/{CONTROLS}.yaml", "a: b: c")
    said = kedge("validate", "-f", "folder", status=1).err
    assert "forged" in said
    assert_harmless(said)


@pytest.mark.parametrize("form, read", [("json", json.loads), ("yaml", yaml.safe_load)])
def test_data_is_printed_with_escapes_that_read_back(kedge, daemon, form, read):
    annotations = {"all": CONTROLS, "next-line": "a\x85b\n"}
    kedge.apply(topic("orders", annotations=annotations))
    printed = kedge("get", "pubsubtopic", "orders", "-o", form).out
    assert_harmless(printed)
    assert read(printed)["metadata"]["annotations"].items() >= annotations.items()


def test_an_answer_cannot_forge_a_log_line(kedge):
    with ScriptedCloud(lambda *_: (403, {"error": {"code": 403, "message": CONTROLS}}, {})) as cloud:
        kedge.endpoint = cloud.url
        daemon = kedge.serve()
        kedge("apply", "-f", kedge.file(topic("orders")))
        daemon.await_log("forged")
        for text in [daemon.log, kedge("get", "-o", "wide").out, kedge("history", "pubsubtopic", "orders").out]:
            assert "forged" in text
            assert_harmless(text)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_no_redirect_is_followed(kedge, status):
    with ScriptedCloud(lambda *_: NOT_FOUND) as other:
        with ScriptedCloud(lambda *_: (status, {}, {"Location": other.url + "/v1/x"})) as cloud:
            kedge.endpoint = cloud.url
            kedge.serve()
            kedge("apply", "-f", kedge.file(topic("orders")))
            wait_until(lambda: len(cloud.asked) > 1, "another try")
            assert other.asked == []
            assert {path for _, _, path in cloud.asked} == {f"/v1/projects/{PROJECT}/topics/orders"}


@pytest.mark.parametrize(
    "link, is_polled",
    [
        (f"https://example.test/compute/v1/projects/{PROJECT}/global/operations/op", True),
        ("https://example.test/op", False),
        (f"https://example.test/projects/{PROJECT}/../../op", False),
        (f"https://example.test/projects/{PROJECT}/global/operations/op?a=b", False),
    ],
)
def test_an_operations_link_gives_only_a_relative_name(kedge, link, is_polled):
    operation = 200, {"name": "op", "status": "RUNNING", "selfLink": link}, {}
    network = manifest("compute.cnrm.cloud.google.com/v1beta1", "ComputeNetwork", "net")
    with ScriptedCloud(lambda method, _: operation if method == "POST" else NOT_FOUND) as cloud:
        kedge.endpoint = cloud.url
        kedge.serve()
        kedge("apply", "-f", kedge.file(network))
        wait_until(lambda: len(cloud.asked) > 2, "a call after the create")
        assert {host for _, host, _ in cloud.asked} == {"compute.googleapis.com"}
        last = "operations/op" if is_polled else "networks/net"
        assert cloud.asked[2][2] == f"/compute/v1/projects/{PROJECT}/global/{last}"


IAM = 'iam { get { verb: "GET" path: "{name}:getIamPolicy" } set { verb: "POST" path: "{name}:setIamPolicy" } }'


def kind_with(kedge, old, new, code=""):
    text = (KINDS_DIR / "Login.txtpb").read_text()
    assert old in text
    text = text.replace(old, new).replace("api {", f'code: "{code}" api {{ {IAM}')
    return ["--kinds-dir", kedge.write("kinds/Login.txtpb", text).parent]


@pytest.mark.parametrize("code", ["", "iam"])
def test_a_kind_file_cannot_name_another_host(kedge, code):
    for host in ["example.test", "a.googleapis.com.example.test", "a.googleapis.com@example.test", "notgoogleapis.com"]:
        assert "api.host" in kedge("kinds", *kind_with(kedge, "logins.googleapis.com", host, code), status=1).err
    for base_path in ["@example.test/", ".example.test/", "//example.test/"]:
        assert "api.base_path" in kedge("kinds", *kind_with(kedge, "/v1/", base_path, code), status=1).err


def test_a_path_that_a_server_would_shorten_is_not_sent(kedge, sandbox):
    daemon = kedge.serve(*kind_with(kedge, 'verb: "GET" path: "{name}" }', 'verb: "GET" path: "{name}/../other" }'))
    kedge("apply", "-f", kedge.file(manifest("example.test/v1", "Login", "admin")))
    wait_until(lambda: "would reach another" in daemon.conditions()["admin"].get("message", ""), "the refusal")
    assert sandbox.calls() == []
