"""Help, misuse, and the commands that need no daemon."""

import json
import re

import pytest

from manifests import topic
from programs import EXAMPLES

COMMANDS = ["serve", "validate", "plan", "apply", "get", "delete", "history", "replay", "kinds", "resume"]
COMMANDS += ["pause", "pauses", "backup", "restore"]


def test_help_names_each_command_and_each_has_examples(kedge):
    overview = kedge("--help").out
    assert "Examples:" in overview
    for command in COMMANDS:
        assert re.search(rf"^ +{command} ", overview, re.MULTILINE)
        assert f"kedge {command}" in kedge(command, "--help").out.partition("Examples:")[2]


def test_version(kedge):
    assert re.fullmatch(r"kedge \d+\.\d+\.\d+\n", kedge("--version").out)


def test_misuse_exits_2_and_names_the_word(kedge):
    for line, word in {
        "": "subcommand",
        "aply": "aply",
        "apply": "--filename",
        "apply -f a.yaml --timeout soon": "soon",
        "plan -f a.yaml --base b.yaml": "--direct",
        "plan -f a.yaml -o xml": "xml",
        "get -A -n shop": "excludes",
        "delete pubsubtopic": "NAME",
        "history": "--all",
        "history --all pubsubtopic orders": "excludes",
        "history --all --html -o json": "excludes",
        "history --all --since lately": "lately",
        "history --all --since 2030-02-30": "2030-02-30",
        "history --all --since 1h --until 2h": "later than",
        "replay --data-dir data --until yesterday": "--until",
    }.items():
        said = kedge(*line.split(), status=2)
        assert word in said.err, line
        assert said.out == "", line


@pytest.mark.parametrize("flag, value", [("--resync", "often"), ("--rate-limit", "maybe")])
def test_a_bad_flag_of_serve_is_misuse(kedge, flag, value):
    assert value in kedge.refused_start(flag, value, status=2)
    assert not kedge.data_dir.exists()


def test_a_client_without_a_daemon_says_what_to_do(kedge):
    said = kedge("get", status=1).err
    assert str(kedge.socket) in said
    assert "kedge serve" in said


def test_kinds(kedge):
    groups = {kind["kind"]: kind["group"] for kind in kedge("kinds", "-o", "json").json["kinds"]}
    for name in ["Topic", "Subscription", "Schema", "Snapshot"]:
        assert groups[f"PubSub{name}"] == "pubsub.cnrm.cloud.google.com"
    for name in ["Reservation", "Assignment", "CapacityCommitment"]:
        assert groups[f"BigQueryReservation{name}"] == "bigqueryreservation.cnrm.cloud.google.com"
    assert [line.split()[0] for line in kedge("kinds").out.splitlines()] == ["KIND", *groups]


def test_validate_reads_files_folders_and_standard_input(kedge):
    kedge.write("tree/deep/a.json", json.dumps(topic("first")))
    kedge.write("tree/b.yml", json.dumps(topic("second")))
    kedge.write("tree/README.md", "not: [a manifest")
    given = kedge("validate", "-f", "tree", EXAMPLES / "pubsub.yaml", "-f", "-", stdin=json.dumps(topic("third")))
    assert given.out == "7 objects are valid.\n"


def test_validate_fails_when_there_is_nothing_to_read(kedge):
    assert "missing.yaml" in kedge("validate", "-f", "missing.yaml", status=1).err
    assert "no manifest" in kedge("validate", "-f", "-", stdin="---\n", status=1).err
