"""A data directory that a released version wrote opens, whole, in this one."""

import json
import shutil
import tarfile
from urllib.parse import quote

import pytest

from calls import call
from programs import ROOT

ARCHIVES = sorted((ROOT / "tests/e2e/released").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def released(request, folder):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder / "released")
    return folder / "released"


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
    for name, resource in json.loads((released / "cloud.json").read_text())["resources"].items():
        # A Bigtable instance has the same form of name.
        host = {"Host": "sqladmin.googleapis.com"} if resource.get("kind") == "sql#instance" else {}
        assert call(sandbox.port, "PUT", f"/sandbox/resources/{quote(name)}", resource, host)[0] == 200
    shutil.copytree(released / "data", kedge.data_dir)

    daemon = kedge.serve("--rate-limit", "off", project="demo")
    history = json.loads((released / "history.json").read_text())["events"]
    assert holds(kedge("history", "pubsubtopic", "edited", "-o", "json").json["events"][: len(history)], history)
    assert " created" not in kedge("apply", "-f", released / "manifests", "--wait").out
    assert {condition["reason"] for condition in daemon.conditions().values()} == {"UpToDate"}
    assert [entry for entry in sandbox.writes() if ":getIamPolicy" not in entry["path"]] == []
    daemon.stop()
    kedge.replay("--verify")
