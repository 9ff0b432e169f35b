"""A data directory that a released version wrote opens, whole, in this one."""

import json

import pytest

from released_data import ARCHIVES, move_in, unpack


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def released(request, folder):
    return unpack(request.param, folder)


def holds(now, then):
    """Whether all that was printed then is still there. A later version may print more."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(key in now and holds(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return isinstance(now, list) and len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_its_events_fold_to_the_objects_that_it_had(kedge, released):
    replayed = kedge("replay", "--data-dir", released / "data", "--verify", "-o", "json").json
    assert replayed["verified"]
    assert holds(replayed["items"], json.loads((released / "objects.json").read_text())["items"])


def test_a_daemon_goes_on_from_it_with_no_write(kedge, sandbox, released):
    move_in(released, kedge, sandbox)

    daemon = kedge.serve("--rate-limit", "off", project="demo")
    history = json.loads((released / "history.json").read_text())["events"]
    assert holds(kedge("history", "pubsubtopic", "edited", "-o", "json").json["events"][: len(history)], history)
    assert " created" not in kedge("apply", "-f", released / "manifests", "--wait").out
    assert {condition["reason"] for condition in daemon.conditions().values()} == {"UpToDate"}
    assert [entry for entry in sandbox.writes() if ":getIamPolicy" not in entry["path"]] == []
    daemon.stop()
    kedge.replay("--verify")
