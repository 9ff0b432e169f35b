"""--kinds-dir, and `kedge resume` after a kind has changed."""

import pytest

from own_kind import ADMIN, KINDS_DIR, WITH_KIND, admin


@pytest.fixture
def sandbox_flags():
    return WITH_KIND


def edited_kind(kedge, old, new):
    text = (KINDS_DIR / "Login.txtpb").read_text()
    assert old in text
    return ["--kinds-dir", kedge.write("kinds/Login.txtpb", text.replace(old, new)).parent]


def test_commands_know_the_kind_only_when_given_it(kedge):
    file = kedge.file(admin(note="hello"))
    assert "Login" in kedge("validate", "-f", file, status=1).err
    assert kedge("validate", "-f", file, *WITH_KIND).out == "1 object is valid.\n"
    assert "Login" not in kedge("kinds").out
    assert "Login" in kedge("kinds", *WITH_KIND).out
    kedge.serve(*WITH_KIND)
    assert "Login" in kedge("kinds").out


def test_a_bad_kind_file_stops_the_start(kedge):
    assert "Login.txtpb:4" in kedge.refused_start(*edited_kind(kedge, "plural:", "plurals:"))


def test_a_start_without_a_kind_in_use_is_refused_but_replay_needs_no_file(kedge):
    daemon = kedge.serve(*WITH_KIND)
    kedge.apply(admin(note="hello"))
    daemon.stop()
    assert "--kinds-dir" in kedge.refused_start()
    assert "none differs" in kedge.replay("--verify").out


@pytest.mark.parametrize("names", [[], ["login", "admin"]])
def test_a_write_that_only_a_changed_kind_wants_waits_for_resume(kedge, sandbox, names):
    daemon = kedge.serve(*WITH_KIND)
    kedge.apply(admin(note="hello"))
    assert kedge("resume", *names).out == ""
    daemon.stop()

    remapped = edited_kind(kedge, 'spec { name: "note" }', 'spec { name: "note" api: "title" }')
    daemon = kedge.serve(*remapped, "--resync", "100ms")
    daemon.await_reason("admin", "UpgradeHeld")
    assert len(sandbox.writes()) == 1
    assert kedge("resume", *names).out == "Login admin resumed\n"
    daemon.await_reason("admin", "UpToDate")
    assert sandbox.resources()[ADMIN]["title"] == "hello"
    assert "none differs" in kedge.replay("--verify").out
