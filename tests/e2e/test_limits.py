"""Input past a limit is refused by name, in bounded memory."""

import gzip
import json
import re
import resource

import pytest

from manifests import topic
from programs import ROOT, environment, program, run, wait_until
from scripted_cloud import ScriptedCloud

MIB = 1 << 20
CAP = 1 << 30
# A sanitizer reserves terabytes of address space.
IS_SANITIZED = re.search(rb"__[at]san_init", program("kedge").read_bytes()) is not None


def capped(kedge, *words, status=1):
    cap = [] if IS_SANITIZED else ["prlimit", f"--as={CAP}"]
    return run([*cap, program("kedge"), *words], environment(kedge.folder, KEDGE_SOCKET=kedge.socket), status)


def capped_daemon(kedge):
    daemon = kedge.serve()
    if not IS_SANITIZED:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, (CAP, CAP))
    return daemon


def sparse(kedge, name, size):
    with kedge.write(name, "").open("wb") as file:
        file.truncate(size)


def test_the_page_gives_each_limit_of_the_header():
    header = (ROOT / "reconcilers/schema/limits.h").read_text().replace("'", "")
    found = re.findall(r"(k\w+) = (?:std::size_t\{)?(\d+)(?:\} << (\d+))?;", header)
    assert len(found) == header.count("constexpr")
    rows = re.findall(r"\| ([\d,]+) ?(\w*) \| `(k\w+)` \|", (ROOT / "docs/limits.md").read_text())
    stated = {name: int(number.replace(",", "")) * (MIB if unit == "MiB" else 1) for number, unit, name in rows}
    assert stated == {name: int(number) << int(shift or 0) for name, number, shift in found}


def laughs(levels):
    return "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(levels))


FILES = {
    "deep.yaml": (lambda: "[" * MIB, "nested deeper than 64"),
    "aliases.yaml": (lambda: laughs(12), "aliases expand to more than 16 MiB"),
    "key.json": (lambda: json.dumps({"k" * 1025: 1}), "a key is longer than 1024 bytes"),
    "scalars.json": (lambda: '{"a": [' + "1," * (20 * MIB), "more than 200000 values"),
    "items.json": (lambda: '{"kind": "List", "items": [' + "1," * (20 * MIB), "more than 200000 objects"),
    "documents.json": (lambda: "{}\n" * (10 * MIB), "more than 200000 objects"),
    "object.json": (lambda: json.dumps(topic("big", annotations={"a": "x" * 2 * MIB})), "larger than 2 MiB"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_is_refused_by_name(kedge, name):
    text, words = FILES[name]
    file = kedge.write(name, text())
    assert re.search(rf"{name}:\d+: .*{words}", capped(kedge, "validate", "-f", name).err)
    file.unlink()


def test_a_large_or_endless_file_is_refused(kedge):
    sparse(kedge, "large.yaml", 4 * CAP)
    for name in ["large.yaml", "/dev/zero"]:
        assert f"{name}: is larger than 64 MiB" in capped(kedge, "apply", "-f", name).err
    crd = kedge.write("crd.yaml", kedge("schema", "crd", "PubSubTopic").out)
    assert "/dev/zero: is larger than 512 MiB" in capped(kedge, "schema", "check", "--crd", crd, "-f", "/dev/zero").err


def test_the_files_of_a_folder_count_together(kedge):
    for number in range(40):
        sparse(kedge, f"large/{number:02}.yaml", 60 * MIB)
    assert "02.yaml: with it the files come to more than 128 MiB" in capped(kedge, "apply", "-f", "large").err
    for number in range(100):
        kedge.write(f"small/{number:02}.yaml", f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 150}]\n")
    assert re.search(r"small/\d+\.yaml:\d+: .*more than 512 MiB of memory", capped(kedge, "apply", "-f", "small").err)


def test_input_just_under_the_limits_is_taken(kedge):
    capped_daemon(kedge)
    space = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "big"}}
    space["metadata"]["annotations"] = {"a": "x" * (2 * MIB - 200)}
    text = json.dumps(space)
    file = kedge.write("full.json", text + " " * (64 * MIB - len(text)))
    assert capped(kedge, "apply", "-f", file, status=0).out == "Namespace big created\n"
    file.unlink()


def test_the_search_for_problems_ends(kedge):
    capped_daemon(kedge)
    wrong = topic("wrong", labels={f"a{number}": [] for number in range(100_001)})
    file = kedge.write("wrong.json", json.dumps([wrong, topic("Unchecked")]))
    for command in ["validate", "apply"]:
        assert "... and 99951 more" in capped(kedge, command, "-f", file).err


def test_the_daemon_refuses_a_request_of_tiny_values_and_goes_on(kedge):
    daemon = capped_daemon(kedge)
    status, answer = daemon.api("POST", "/kedge/v1/apply", '{"documents": [[' + "1," * (30 * MIB) + "1]]}")
    assert (status, answer["message"]) == (413, "the request holds more than 5000000 values; send it in parts")
    kedge.apply(topic("orders", annotations={"commas": '\\",' * 1000}))


@pytest.mark.parametrize(
    "piece, count, words", [(b" ", 2048, "over 33554432 bytes"), (b"1,", 15, "more than 2000000 values")]
)
def test_the_daemon_refuses_an_answer_that_swells(kedge, piece, count, words):
    body = gzip.compress(b'{"a": [') + gzip.compress(piece * MIB) * count + gzip.compress(b"1]}")
    with ScriptedCloud(lambda *_: (200, body, {"Content-Encoding": "gzip"})) as cloud:
        kedge.endpoint = cloud.url
        daemon = capped_daemon(kedge)
        kedge("apply", "-f", kedge.file(topic("orders")))
        wait_until(lambda: words in daemon.conditions()["orders"].get("message", ""), "the refusal")
        daemon.stop()
        assert {method for method, _, _ in cloud.asked} == {"GET"}
