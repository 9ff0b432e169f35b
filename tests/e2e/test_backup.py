"""`kedge backup` and `kedge restore`."""

import gzip
import re
import shutil
import stat

import pytest

from manifests import PROJECT, PUBSUB, TOPICS, commitment, manifest, retaining, topic
from own_kind import ADMIN, WITH_KIND, admin
from programs import EXAMPLES, wait_until

SECRETS = EXAMPLES / "stack/secrets.yaml"
DATABASE = EXAMPLES / "stack/database.yaml"


@pytest.fixture
def daemon(kedge):
    return kedge.serve("--rate-limit", "off")


def back_up(kedge, *flags, status=0):
    return kedge("backup", "--data-dir", kedge.data_dir, kedge.folder / "backup", *flags, status=status)


def restore(kedge, *flags, file="backup", status=0):
    return kedge("restore", "--data-dir", kedge.data_dir, kedge.folder / file, *flags, status=status)


def lose_the_disk(kedge, daemon):
    """Returns a copy of the key."""
    daemon.stop()
    key = shutil.copy(kedge.data_dir / "vault.key", kedge.folder / "kept.key")
    shutil.rmtree(kedge.data_dir)
    return key


def planned(kedge, status=0):
    return {entry["name"]: entry for entry in kedge("plan", "-o", "json", status=status).json["resources"]}


def to_do(kedge, status=0):
    return {name: entry["action"] for name, entry in planned(kedge, status).items() if entry["action"] != "none"}


def test_a_restored_daemon_shows_what_it_would_undo_and_waits(kedge, sandbox, daemon):
    kedge.apply(retaining("edited", 600), topic("deleted"), topic("same"))
    back_up(kedge)
    kedge.apply(retaining("edited", 900))
    kedge("delete", "pubsubtopic", "deleted", "--yes", "--wait")
    newest = kedge("get", "pubsubtopic", "edited", "-o", "json").json
    lose_the_disk(kedge, daemon)
    sent = len(sandbox.writes())

    restore(kedge)
    assert stat.S_IMODE(kedge.data_dir.stat().st_mode) == 0o700
    for _ in range(2):
        daemon = kedge.serve()
        daemon.await_log("plan after the restore: 2 of 3 objects")
        assert "create PubSubTopic deleted" in daemon.log and "update PubSubTopic edited" in daemon.log
        assert "restored from a backup of" in daemon.conditions()["same"]["message"]
        daemon.stop()
    daemon = kedge.serve()
    assert to_do(kedge) == {"edited": "update", "deleted": "create"}
    assert kedge("plan", "-n", "shop", "-o", "json").json == {"resources": []}
    assert "until `kedge resume`" in kedge("pause", "--for", "1s", status=1).err
    assert len(kedge.history("pubsubtopic", "same", "restore")) == 1

    now = kedge("get", "pubsubtopic", "edited", "-o", "json").json
    assert int(now["metadata"]["resourceVersion"]) > int(newest["metadata"]["resourceVersion"])
    assert daemon.api("PUT", f"/apis/{PUBSUB}/namespaces/default/pubsubtopics/edited", newest)[0] == 409

    kedge.apply(retaining("edited", 900))
    kedge("delete", "pubsubtopic", "deleted", "--abandon", "--wait")
    assert to_do(kedge) == {}
    kedge("resume")
    kedge.apply(retaining("edited", 900), topic("same"))
    assert len(sandbox.writes()) == sent and TOPICS + "deleted" not in sandbox.resources()
    assert len(kedge.history("pubsubtopic", "same", "resume")) == 1
    kedge.replay("--verify")


def test_no_request_id_comes_twice(kedge, sandbox, daemon):
    def network(mode):
        return manifest("compute.cnrm.cloud.google.com/v1beta1", "ComputeNetwork", "net", mtu=1500, routingMode=mode)

    kedge.apply(network("REGIONAL"))
    back_up(kedge)
    for mode in ["GLOBAL", "REGIONAL", "GLOBAL"]:
        kedge.apply(network(mode))
        kedge("resume")
        daemon.await_reason("net", "UpToDate")
        lose_the_disk(kedge, daemon)
        restore(kedge)
        daemon = kedge.serve()
    ids = [re.search("requestId=([-0-9a-f]+)", write["path"])[1] for write in sandbox.writes()]
    assert len(ids) == len(set(ids)) == 4


def test_what_was_made_after_the_backup_is_not_made_again(kedge, sandbox, daemon):
    kedge("pause")
    kedge.apply(commitment("slots"))
    kedge("apply", "-f", SECRETS)
    back_up(kedge)
    kedge("resume")
    daemon.await_reason("slots", "UpToDate")
    daemon.await_reason("payments-key-1", "UpToDate")
    key = lose_the_disk(kedge, daemon)
    sent = len(sandbox.writes())

    restore(kedge, "--vault-key", key)
    daemon = kedge.serve()
    kedge("resume")
    # A purchase is found by its name. A version's number was the server's to pick.
    daemon.await_reason("slots", "UpToDate")
    daemon.await_reason("payments-key-1", "NeedsConsent")
    assert "since the backup" in daemon.conditions()["payments-key-1"]["message"]
    assert len(sandbox.writes()) == sent


def test_a_backup_amid_writes_is_private_whole_and_replaces_nothing_unasked(kedge, daemon):
    kedge("apply", "-f", SECRETS, "-f", kedge.file(*(topic(f"topic-{number}") for number in range(200))))
    back_up(kedge)
    file = kedge.folder / "backup"
    first = file.read_bytes()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    content = gzip.decompress(first)
    assert b"topic-199" in content and b"example-payments-key" not in content
    assert (kedge.data_dir / "vault.key").read_bytes().strip() not in content

    assert "--overwrite" in back_up(kedge, status=1).err
    assert file.read_bytes() == first
    inside = kedge("backup", "--data-dir", kedge.data_dir, kedge.data_dir / "vault.key", "--overwrite", status=1)
    assert "in the data directory" in inside.err
    assert "holds a journal" in restore(kedge, status=1).err
    kedge("restore", "--data-dir", kedge.folder / "copy", file, "--vault-key", kedge.data_dir / "vault.key")
    kedge("replay", "--data-dir", kedge.folder / "copy", "--verify")

    daemon.stop()
    back_up(kedge, "--overwrite")
    assert file.read_bytes() != first
    assert list(kedge.folder.glob(".kedge*")) == []


def test_a_bad_backup_or_key_is_named_and_leaves_nothing(kedge, sandbox, daemon):
    kedge("apply", "-f", SECRETS, "--wait")
    back_up(kedge)
    key = lose_the_disk(kedge, daemon)
    good = (kedge.folder / "backup").read_bytes()
    for content, cause in [
        (good[: len(good) // 2], "cut off"),
        (good[:-1], "cut off"),
        (good[:-8] + bytes([good[-8] ^ 1]) + good[-7:], "damaged"),
        (gzip.compress(b"some other archive, of some length"), "not a file"),
        (b"", "not a file"),
    ]:
        (kedge.folder / "bad").write_bytes(content)
        said = restore(kedge, "--vault-key", key, file="bad", status=1).err
        assert cause in said and str(kedge.folder / "bad") in said
    assert "--without-secrets" in restore(kedge, status=1).err
    said = restore(kedge, "--vault-key", kedge.write("wrong.key", "k" * 64), status=1).err
    assert "wrong.key" in said and "another key" in said
    assert not kedge.data_dir.exists()

    restore(kedge, "--vault-key", key)
    kedge.serve()
    assert to_do(kedge) == {}


def test_without_secrets_all_else_is_back_and_an_apply_mends_the_rest(kedge, sandbox, daemon):
    kedge("apply", "-f", SECRETS, "-f", DATABASE, "--wait")
    back_up(kedge)
    lose_the_disk(kedge, daemon)
    sent = len(sandbox.writes())

    assert "Secret shop has lost" in restore(kedge, "--without-secrets").out
    daemon = kedge.serve("--rate-limit", "off")
    assert to_do(kedge, status=1) == {"shop": "blocked", "payments-key-1": "blocked"}
    kedge("resume")
    daemon.await_reason("payments-key-1", "SecretLost")
    assert 'the key "payments-key" of Secret shop was lost' in daemon.conditions()["payments-key-1"]["message"]
    daemon.await_reason("shop-db", "UpToDate")
    dump = kedge.write("dump.yaml", kedge("get", "secret", "shop", "-o", "yaml").out)
    assert "give the value itself" in kedge("apply", "-f", dump, status=1).err
    assert len(sandbox.writes()) == sent

    # A password cannot be read back, so it is sent once. A version keeps its data, so none is added.
    plan = kedge("plan", "-f", SECRETS, "-o", "json").json["resources"]
    assert [(entry["kind"], entry["action"]) for entry in plan if entry["requests"]] == [("SQLUser", "update")]
    kedge("apply", "-f", SECRETS, "-f", DATABASE, "--wait")
    assert [write["body"]["password"] for write in sandbox.writes()[sent:]] == ["example-database-password"]
    kedge.replay("--verify")


def test_a_lost_password_that_kedge_made_up_is_not_replaced(kedge, sandbox):
    def database(name):
        settings = {"databaseVersion": "POSTGRES_15", "region": "us-central1", "settings": {"tier": "db-f1-micro"}}
        spec = {"forProvider": settings, "writeConnectionSecretToRef": {"name": name, "namespace": "shop"}}
        return manifest("database.gcp.crossplane.io/v1beta1", "CloudSQLInstance", name, **spec)

    identity = {"projectID": PROJECT, "credentials": {"source": "InjectedIdentity"}}
    config = ["--config", kedge.write("config.yaml", "connectionSecretsDir: out\n")]
    daemon = kedge.serve(*config)
    kedge.apply(manifest("gcp.crossplane.io/v1beta1", "ProviderConfig", "default", **identity), database("made"))
    password = (kedge.folder / "out/shop/made/password").read_text()
    kedge("pause")
    kedge.apply(database("unmade"))
    back_up(kedge)
    lose_the_disk(kedge, daemon)
    sent = len(sandbox.writes())

    assert "CloudSQLInstance made has lost the root password" in restore(kedge, "--without-secrets").out
    daemon = kedge.serve(*config)
    kedge("resume")
    kedge.apply(database("made"))
    assert "SecretLost" in kedge.apply(database("unmade"), status=1).err
    assert "was lost" in daemon.conditions()["made"]["message"]
    assert "password" not in kedge("connection", "made", "-n", "shop", "-o", "json").json
    assert (kedge.folder / "out/shop/made/password").read_text() == password
    assert len(sandbox.writes()) == sent


@pytest.mark.parametrize("sandbox_flags", [WITH_KIND])
def test_an_inline_value_is_mended_under_the_old_key_too(kedge, sandbox):
    login = admin(password={"value": "first-password"})
    daemon = kedge.serve(*WITH_KIND)
    kedge.apply(login)
    back_up(kedge)
    key = lose_the_disk(kedge, daemon)
    restore(kedge, "--without-secrets")
    shutil.copy(key, kedge.data_dir / "vault.key")
    sandbox.patch(ADMIN, {"password": "by-hand"})
    daemon = kedge.serve(*WITH_KIND)
    kedge("resume")
    daemon.await_reason("admin", "SecretLost")
    assert sandbox.resources()[ADMIN]["password"] == "by-hand"
    kedge.apply(login)
    assert sandbox.resources()[ADMIN]["password"] == "first-password"
    kedge.replay("--verify")


def test_a_start_that_was_owed_at_the_backup_shows_in_the_plan(kedge, sandbox, daemon):
    def machine(size):
        return manifest(
            "compute.cnrm.cloud.google.com/v1beta1",
            "ComputeInstance",
            "web",
            annotations={"cnrm.cloud.google.com/allow-stopping-for-update": "true"},
            zone="us-west1-a",
            machineType=size,
            bootDisk={"initializeParams": {"sourceImageRef": {"external": "debian-cloud/debian-12"}}},
            networkInterface=[{"networkRef": {"external": "default"}}],
        )

    kedge.apply(machine("e2-small"))
    sandbox.fault(method="POST", path="/setMachineType", status=429, count=-1, retryAfter=60)
    kedge("apply", "-f", kedge.file(machine("e2-medium")))
    wait_until(lambda: any("/setMachineType" in write["path"] for write in sandbox.writes()), "the VM to be stopped")
    assert "left undone while paused: start the VM again" in kedge("pause").err
    back_up(kedge)
    sandbox.clear_faults()
    kedge("resume")
    daemon.await_reason("web", "UpToDate")
    # Since then, someone has stopped it on purpose.
    sandbox.patch(f"projects/{PROJECT}/zones/us-west1-a/instances/web", {"status": "TERMINATED"})
    lose_the_disk(kedge, daemon)
    restore(kedge)
    daemon = kedge.serve()
    assert "start the VM again" in daemon.conditions()["web"]["message"]
    assert ["/start" in request["url"] for request in planned(kedge)["web"]["requests"]] == [True]
