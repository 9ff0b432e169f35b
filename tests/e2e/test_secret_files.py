"""Secrets that come from files and credentials, and connection secrets that go to files."""

import grp
import os
import stat

import pytest

from manifests import PROJECT, manifest
from own_kind import ADMIN, WITH_KIND, admin
from programs import wait_until

FROM_SECRET = {"valueFrom": {"secretKeyRef": {"name": "keys", "key": "pass_word"}}}


@pytest.fixture
def sandbox_flags():
    return WITH_KIND


def passwords_sent(sandbox):
    return [call["body"]["password"] for call in sandbox.writes()]


def test_a_changed_file_reaches_the_cloud_once(kedge, sandbox):
    file = kedge.write("secrets/default/keys/pass_word", "first\n")
    config = kedge.write("config.yaml", "secretsDir: secrets\n")
    daemon = kedge.serve(*WITH_KIND, "--config", config, "--resync", "50ms")
    kedge.apply(admin(password=FROM_SECRET))

    file.write_bytes(b"\xef\xbb\xbfsecond\r\n")
    wait_until(lambda: sandbox.resources()[ADMIN]["password"] == "second", "the new password")
    daemon.stop()
    # Neither a restart nor the loss of the file is a change.
    file.unlink()
    kedge.serve(*WITH_KIND, "--config", config)
    kedge.apply(admin(password=FROM_SECRET))
    assert passwords_sent(sandbox) == ["first", "second"]


def test_a_changed_credential_counts_from_the_next_start(kedge, sandbox):
    file = kedge.write("credentials/secret_default_keys_pass_word", "first")
    env = {"CREDENTIALS_DIRECTORY": file.parent}
    for password in ["first", "first", "second"]:
        file.write_text(password)
        daemon = kedge.serve(*WITH_KIND, env=env)
        kedge.apply(admin(password=FROM_SECRET))
        daemon.stop()
    assert passwords_sent(sandbox) == ["first", "second"]


def test_a_connection_secret_is_read_by_command_and_shared_as_files(kedge, sandbox):
    group = grp.getgrgid(os.getgid()).gr_name
    config = kedge.write("config.yaml", f"connectionSecretsDir: out\nconnectionSecretsGroup: {group}\n")
    daemon = kedge.serve("--config", config)
    provider = manifest(
        "gcp.crossplane.io/v1beta1", "ProviderConfig", "default", projectID=PROJECT, credentials={"source": "InjectedIdentity"}
    )
    database = manifest(
        "database.gcp.crossplane.io/v1beta1",
        "CloudSQLInstance",
        "orders",
        forProvider={"databaseVersion": "POSTGRES_15", "region": "us-central1", "settings": {"tier": "db-f1-micro"}},
        writeConnectionSecretToRef={"name": "orders-db", "namespace": "shop"},
    )
    kedge.apply(provider, database)

    password = sandbox.writes()[0]["body"]["rootPassword"]
    assert kedge("connection", "orders-db", "password", "-n", "shop").out == password + "\n"
    assert kedge("connection", "orders-db", "-n", "shop", "-o", "json").json["username"] == "postgres"
    assert "connection secret" in kedge("connection", "orders-db", status=1).err
    folder = kedge.folder / "out/shop/orders-db"
    assert (folder / "password").read_text() == password
    assert {(stat.S_IMODE(file.stat().st_mode), file.group()) for file in folder.iterdir()} == {(0o640, group)}

    shown = kedge("get", "cloudsqlinstance", "orders", "-o", "json")
    conditions = {item["type"]: (item["status"], item["reason"]) for item in shown.json["status"]["conditions"]}
    assert conditions == {"Ready": ("True", "Available"), "Synced": ("True", "ReconcileSuccess")}
    assert password not in shown.out + daemon.log + kedge("history", "cloudsqlinstance", "orders", "-o", "json").out

    kedge("delete", "cloudsqlinstance", "orders", "--yes", "--wait")
    assert not folder.exists()


def test_a_stray_file_is_passed_over_and_one_that_is_not_text_is_named(kedge, sandbox):
    file = kedge.write("secrets/default/keys/pass_word", "")
    file.write_bytes("first".encode("utf-16"))
    kedge.write("secrets/default/keys/#pass_word#", "an editor's copy")
    kedge.serve(*WITH_KIND, "--config", kedge.write("config.yaml", "secretsDir: secrets\n"))
    assert "not UTF-8" in kedge.apply(admin(password=FROM_SECRET), status=1).err

    file.write_text("first")
    wait_until(sandbox.writes, "the create")
    assert passwords_sent(sandbox) == ["first"]
