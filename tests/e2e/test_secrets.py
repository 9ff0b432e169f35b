"""A secret reaches the cloud, and nothing else."""

import base64
import json
import secrets

import pytest

from manifests import manifest
from own_kind import ADMIN, WITH_KIND, admin
from programs import wait_until

# It is no secret, so finding it shows that a search of the journal's files can find things.
NOTE = "a7Qx-plain-note-Zk93"
FROM_SECRET = {"valueFrom": {"secretKeyRef": {"name": "keys", "key": "password"}}}


@pytest.fixture
def sandbox_flags():
    return WITH_KIND


def new_secret():
    # Random, so that no compression of the files hides it.
    return secrets.token_hex(12)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def keys(password):
    return {**manifest("v1", "Secret", "keys"), "stringData": {"password": password}}


def as_inline(password):
    return [admin(note=NOTE, password={"value": password})]


def as_string_data(password):
    return [keys(password), admin(note=NOTE, password=FROM_SECRET)]


def as_kubectl_dump(password):
    secret = {**manifest("v1", "Secret", "keys"), "data": {"password": encoded(password)}}
    secret["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret)}
    return [secret, admin(note=NOTE, password=FROM_SECRET)]


def await_password(sandbox, password):
    wait_until(lambda: sandbox.resources()[ADMIN]["password"] == password, "the password to arrive")


def assert_kept(kedge, daemon, values, said):
    for line in ["get -A -o yaml", "history login admin", "history login admin -o json"]:
        said.append(kedge(*line.split()))
    said.append(kedge.replay("--verify", "-o", "json"))
    places = {f"output {index}": (output.out + output.err).encode() for index, output in enumerate(said)}
    places["metrics"] = daemon.probe("/metrics")[1].encode()
    daemon.stop()
    places["log"] = daemon.log.encode()
    files = {str(path): path.read_bytes() for path in kedge.data_dir.rglob("*") if path.is_file()}
    assert any(NOTE.encode() in content for content in files.values())
    forms = [form.encode() for value in values for form in [value, encoded(value)]]
    assert [place for place, content in (places | files).items() if any(form in content for form in forms)] == []


@pytest.mark.parametrize("given", [as_inline, as_string_data, as_kubectl_dump])
def test_through_create_rotation_and_drift(kedge, sandbox, given):
    first, second, drifted = values = [new_secret() for _ in range(3)]
    daemon = kedge.serve(*WITH_KIND, "--resync", "100ms")
    said = []
    for password in [first, second]:
        file = kedge.file(*given(password))
        plans = [kedge("plan", "-f", file), kedge("plan", "-f", file, "-o", "json")]
        assert all("(sensitive)" in plan.out for plan in plans)
        said += [*plans, kedge("plan", "-f", file, "--direct", *kedge.cloud_flags(), *WITH_KIND, "-o", "json")]
        said.append(kedge("apply", "-f", file, "--wait"))
        await_password(sandbox, password)
    daemon.await_reason("admin", "UpToDate")
    sandbox.patch(ADMIN, {"password": drifted})
    await_password(sandbox, second)
    if given is not as_inline:
        said.append(kedge("history", "secret", "keys", "-o", "json"))
    assert_kept(kedge, daemon, values, said)


def test_one_that_is_never_returned_is_sent_once_for_each_value(kedge, sandbox):
    values = [new_secret(), new_secret()]
    daemon = kedge.serve(*WITH_KIND)
    said = [kedge.apply(admin(note=NOTE, pin={"value": pin})) for pin in [values[0], values[0], values[1]]]
    assert [write["body"]["pin"] for write in sandbox.writes()] == values
    assert_kept(kedge, daemon, values, said)


def test_an_error_that_repeats_it_is_redacted(kedge, sandbox):
    password = new_secret()
    daemon = kedge.serve(*WITH_KIND)
    sandbox.fault(method="POST", status=400, message=f"The password {password} is too weak", count=-1)
    said = kedge.apply(*as_inline(password), status=1)
    assert "is too weak" in said.err
    assert_kept(kedge, daemon, [password], [said])


def test_a_refused_manifest_does_not_repeat_it(kedge):
    password = new_secret()
    not_base64 = {**manifest("v1", "Secret", "keys"), "data": {"password": password + "!"}}
    said = kedge("validate", *WITH_KIND, "-f", kedge.file(not_base64, admin(password=password)), status=1).err
    assert "data.password" in said
    assert "spec.password" in said
    assert password not in said


def test_the_word_sensitive_keeps_the_stored_value_and_is_never_sent(kedge, sandbox):
    password = new_secret()
    kedge.serve(*WITH_KIND)
    assert "no stored value" in kedge.apply(*as_inline("(sensitive)"), status=1).err
    kedge.apply(*as_inline(password))
    shown = kedge("get", "login", "admin", "-o", "json").json
    assert shown["spec"]["password"] == {"value": "(sensitive)"}
    shown["spec"]["note"] = "edited"
    kedge.apply(shown)
    assert sandbox.resources()[ADMIN] == {"name": ADMIN, "note": "edited", "password": password}


def test_a_direct_plan_marks_a_secret_that_it_was_not_given(kedge, sandbox):
    sandbox.put(ADMIN, {"password": new_secret()})
    entry = kedge.plan(admin(password=FROM_SECRET), flags=["--direct", *kedge.cloud_flags(), *WITH_KIND])["admin"]
    assert (entry["action"], entry["unchecked"]) == ("none", ["spec.password"])


def test_only_the_right_vault_key_starts_the_daemon(kedge, sandbox):
    password = new_secret()
    daemon = kedge.serve(*WITH_KIND)
    kedge.apply(*as_string_data(password))
    daemon.stop()
    key_file = kedge.data_dir / "vault.key"
    key = key_file.read_text()

    key_file.unlink()
    assert "it is missing" in kedge.refused_start(*WITH_KIND)
    assert not key_file.exists()
    assert "none differs" in kedge.replay("--verify").out
    kedge.write(key_file, secrets.token_hex(32))
    assert "another key" in kedge.refused_start(*WITH_KIND)
    kedge.write(key_file, key, mode=0o644)
    assert "chmod 600" in kedge.refused_start(*WITH_KIND)
    key_file.unlink()

    sandbox.patch(ADMIN, {"password": "drifted"})
    config = kedge.file({"vaultKey": str(kedge.write("moved.key", key))})
    kedge.serve(*WITH_KIND, "--config", config, "--resync", "100ms")
    await_password(sandbox, password)
