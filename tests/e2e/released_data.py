"""The data directories in released/."""

import json
import shutil
import tarfile
from urllib.parse import quote

from calls import call
from programs import ROOT

ARCHIVES = sorted((ROOT / "tests/e2e/released").glob("*.tar.xz"))


def unpack(archive, folder):
    with tarfile.open(archive) as opened:
        opened.extractall(folder / "released")
    return folder / "released"


def move_in(released, kedge, sandbox):
    """Gives the test's daemon that journal, and its sandbox the resources that go with it."""
    for name, resource in json.loads((released / "cloud.json").read_text())["resources"].items():
        # A Bigtable instance has the same form of name.
        host = {"Host": "sqladmin.googleapis.com"} if resource.get("kind") == "sql#instance" else {}
        assert call(sandbox.port, "PUT", f"/sandbox/resources/{quote(name)}", resource, host)[0] == 200
    shutil.copytree(released / "data", kedge.data_dir)
