"""ops/quickstart, with the programs already built."""

import re
import socket

import pytest

from programs import ROOT, environment, program, run

QUICKSTART = ROOT / "ops/quickstart"


def assert_nothing_is_left(folder, text):
    assert list(folder.glob("kedge.*")) == []
    port = int(re.search(r"--endpoint http://127\.0\.0\.1:(\d+)", text)[1])
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def assert_in_order(text, phrases):
    for words in phrases:
        assert words in text
        text = text.partition(words)[2]


def test_it_shows_the_whole_loop(folder):
    text = run([QUICKSTART], environment(folder, KEDGE_BIN=program("kedge").parent)).out
    phrases = [
        "Plan: 6 to create",
        "BigQueryReservationReservation analytics created",
        "drift in spec.slotCapacity",
        "6 unchanged",
        "update to repair drift",
        "~ spec.slotCapacity: 500 -> 100",
        "Verified: ",
        "kedge_drift_repaired_total{",
        "kedge plan --direct",
        "cost money",
    ]
    assert_in_order(text, phrases)
    assert_nothing_is_left(folder, text)


def test_it_shows_the_stack(folder):
    text = run([QUICKSTART, "--stack"], environment(folder, KEDGE_BIN=program("kedge").parent)).out
    phrases = [
        "Plan: 20 to create",
        "SQLInstance shop-db-replica created",
        "~ update ComputeInstance web-1",
        "downtime",
        "/web-1/stop",
        "/web-1/setMachineType",
        "/web-1/start",
        "0 to create, 1 to update",
        "$ kedge history",
        "e2-standard-2",
        "$ kedge delete",
        "Verified: ",
    ]
    assert_in_order(text, phrases)
    assert_nothing_is_left(folder, text)


def test_it_refuses_other_arguments(folder):
    said = run([QUICKSTART, "--stack", "more"], environment(folder, KEDGE_BIN=program("kedge").parent), status=2)
    assert said.err == "usage: ops/quickstart [--stack]\n"


def test_it_fails_if_a_step_does(folder):
    # With this kedge, the verified replay fails.
    planted = program("kedge-planted")
    programs = folder / "bin"
    programs.mkdir()
    (programs / "kedge-sandbox").symlink_to(program("kedge-sandbox"))
    (programs / "kedge").write_text(
        f'#!/bin/sh\n[ "$1" = replay ] && exec "{planted}" "$@"\nexec "{program("kedge")}" "$@"\n'
    )
    (programs / "kedge").chmod(0o700)
    said = run([QUICKSTART], environment(folder, KEDGE_BIN=programs), status=1)
    assert "The replay differs" in said.out
    assert "== Done" not in said.out
    assert "ops/quickstart: failed" in said.err
    assert_nothing_is_left(folder, said.out)
