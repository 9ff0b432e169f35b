"""The kind that the tests add with --kinds-dir."""

from pathlib import Path

from manifests import PROJECT, manifest

KINDS_DIR = Path(__file__).parent / "kinds"
WITH_KIND = ["--kinds-dir", KINDS_DIR]
ADMIN = f"projects/{PROJECT}/logins/admin"


def admin(**fields):
    return manifest("example.test/v1", "Login", "admin", **fields)
