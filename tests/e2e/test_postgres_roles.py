"""Who gets which role on a real PostgreSQL server, and which roles kedge leaves alone."""

import json

import pytest

from postgres import PASSWORD, acid, status_of, team
from programs import EXAMPLES, ROOT, wait_until

LOGIN = {"login"}
SUPER = {"login", "super"}
THEIR_EXAMPLE = ROOT.parent / "shared/reference/postgres-operator/custom-team-membership.yaml"

pytestmark = pytest.mark.usefixtures("daemon")


def test_the_teams_of_a_namespace_merge_and_are_followed_through_cycles(kedge, postgres):
    postgres.sql("CREATE ROLE readers")
    one = team("one", members={"acid": ["ann"], "b": ["bob"]}, teams={"acid": ["b"], "c": ["acid", "b"]})
    two = team("two", members={"acid": ["al"], "c": ["cy"], "stranger": ["sam"]}, teams={"b": ["c"]})
    elsewhere = acid("eve", namespace="other")
    kedge.apply(postgres.manifest(memberOf=["readers"]), one, two, elsewhere)
    assert postgres.roles() == {"readers": set()} | {name: {"login", "readers"} for name in ["al", "ann", "bob", "cy"]}
    assert status_of(kedge)["loginRoles"] == 4

    kedge("delete", "postgresteam", "two", "--wait")
    assert {name for name, has in postgres.roles().items() if "login" in has} == {"ann", "bob"}
    assert "cannot be abandoned" in kedge("delete", "postgresteam", "one", "--abandon", status=1).err
    before = postgres.roles()
    kedge("delete", "-f", kedge.file(postgres.manifest(), one), "--wait")
    assert postgres.roles() == before
    kedge.replay("--verify")


@pytest.mark.skipif(not THEIR_EXAMPLE.exists(), reason="../shared is absent")
def test_the_operators_own_example_applies_unchanged(kedge, postgres):
    kedge("apply", "-f", THEIR_EXAMPLE, "-f", kedge.file(postgres.manifest()), "--wait")
    assert postgres.roles() == {"elephant": LOGIN}


def test_our_example_applies(kedge, postgres):
    postgres.sql("CREATE ROLE analysts")
    text = (EXAMPLES / "postgres.yaml").read_text().replace("db.example.com", f"localhost\n  port: {postgres.port}")
    text = text.replace("change-me", json.dumps(PASSWORD))
    trusted = "  sslRootCert: " + json.dumps(postgres.certificate)
    kedge("apply", "-f", kedge.write("example.yaml", text.replace("  teamId", trusted + "\n  teamId")), "--wait")
    assert set(postgres.roles()) == {"analysts", "ann", "bob", "cleo"}


def test_superusers_take_consent_and_a_server_that_can_make_them(kedge, postgres):
    members = {"acid": ["ann"], "dba": ["dee"], "oncall": ["otto"], "friends": ["fay"]}
    links = {"acid": ["dba"], "dba": ["oncall"], "oncall": ["acid"]}
    kedge.apply(postgres.manifest(), team(members=members, superusers=links, teams={"dba": ["friends"]}))
    assert postgres.roles() == {"ann": LOGIN}

    kedge.apply(postgres.manifest(allowSuperusers=True, username="manager"), status=1)
    assert "cannot grant SUPERUSER" in status_of(kedge)["message"]
    assert postgres.roles() == {"ann": LOGIN, "dee": LOGIN, "otto": LOGIN}

    assert kedge.plan(postgres.manifest(allowSuperusers=True))["main"]["risks"] == ["grants SUPERUSER: 2 roles"]
    kedge.apply(postgres.manifest(allowSuperusers=True))
    assert postgres.roles() == {"ann": LOGIN, "dee": SUPER, "otto": SUPER}
    kedge.apply(postgres.manifest())
    assert postgres.roles() == {"ann": LOGIN, "dee": set(), "otto": set()}


@pytest.mark.parametrize("suffix", [None, "_left"])
def test_a_leaver_keeps_the_role_and_gets_access_back_on_return(kedge, postgres, suffix):
    long = "l" * 60
    there = acid("ann", long, superusers={"acid": ["acid"]})
    kedge.apply(postgres.manifest(allowSuperusers=True, leaverSuffix=suffix), there)
    postgres.sql("CREATE TABLE notes (); ALTER TABLE notes OWNER TO ann")
    kedge.apply(acid())
    assert postgres.roles() == {"ann" + (suffix or ""): set(), long: set()}
    kedge.apply(there)
    assert postgres.roles() == {"ann": SUPER, long: SUPER}
    assert postgres.sql("SELECT tableowner FROM pg_tables WHERE tablename = 'notes'") == "ann"
    assert not [statement for statement in postgres.writes() if "DROP" in statement]


def test_a_role_of_someone_elses_is_left_alone_until_it_is_adopted(kedge, postgres):
    postgres.sql("CREATE ROLE vera CREATEDB; COMMENT ON ROLE vera IS 'ticket 7'; CREATE ROLE app LOGIN")
    untouchable = ["admin", "postgres", "pg_monitor", "pg_new", "public"]
    kedge.apply(postgres.manifest(adoptRoles=untouchable), acid("ann", "vera", *untouchable), status=1)
    assert status_of(kedge)["reason"] == "ManagementConflict"
    assert postgres.roles() == {"ann": LOGIN, "vera": set(), "app": LOGIN}
    assert all('"ann"' in statement for statement in postgres.writes())

    kedge.apply(acid("ann", "vera"), status=1)
    assert "spec.adoptRoles" in status_of(kedge)["message"]
    kedge.apply(postgres.manifest(adoptRoles=["vera"]))
    assert postgres.roles()["vera"] == LOGIN
    said = postgres.sql("SELECT rolcreatedb, shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = 'vera'")
    assert said.startswith("t|ticket 7\nkedge: ")
    kedge.apply(postgres.manifest(ignoreRoles=["ann"]), acid())
    assert postgres.roles() == {"ann": LOGIN, "vera": set(), "app": LOGIN}


def test_kedge_does_not_lock_itself_out(kedge, postgres):
    kedge.apply(postgres.manifest(), acid("ann"))
    postgres.sql("ALTER ROLE ann CREATEROLE PASSWORD 'hers'")
    kedge.apply(postgres.manifest(username="ann", password={"value": "hers"}), acid("bob"))
    assert {name for name, has in postgres.roles().items() if "login" in has} == {"ann", "bob"}


def test_two_objects_share_a_server_and_a_renamed_one_keeps_its_roles(kedge, postgres):
    teams = team(members={"acid": ["ann"], "ops": ["otto"]})
    kedge.apply(postgres.manifest(), postgres.manifest("second", teamId="ops"), teams)
    assert postgres.roles() == {"ann": LOGIN, "otto": LOGIN}
    kedge.apply(postgres.manifest("renamed"), status=1)
    assert 'is kept by the PostgresServer "default/main"' in status_of(kedge, "renamed")["message"]
    kedge("delete", "postgresserver", "main", "--wait")
    kedge.apply(postgres.manifest("renamed"))
    kedge.apply(team(members={"ops": ["otto"]}))
    assert postgres.roles() == {"ann": set(), "otto": LOGIN}

    kedge.apply(postgres.manifest("second", teamId="ops", adoptRoles=["ann"]), team(members={"ops": ["ann"]}))
    assert postgres.roles() == {"ann": LOGIN, "otto": set()}


def test_a_change_by_hand_is_drift_and_is_repaired(kedge, postgres):
    postgres.sql("CREATE ROLE readers; CREATE ROLE theirs")
    often = {"cnrm.cloud.google.com/reconcile-interval-in-seconds": "1"}
    people = ["ann", "bob", "cy", "dee", "eve"]
    kedge.apply(postgres.manifest(memberOf=["readers"], annotations=often), acid(*people, "gone"))
    kedge.apply(acid(*people))
    wanted = postgres.roles()
    wanted["cy"].add("theirs")
    postgres.sql("""BEGIN; ALTER ROLE ann NOLOGIN SUPERUSER; DROP ROLE bob; REVOKE readers FROM cy; GRANT theirs TO cy;
        ALTER ROLE dee RENAME TO di; COMMENT ON ROLE eve IS NULL; ALTER ROLE eve NOLOGIN; ALTER ROLE gone LOGIN; COMMIT""")
    wait_until(lambda: postgres.roles() == wanted, "the repair")
    assert "roles.superuser" in kedge.history("postgresserver", "main", "drift")[0]["fields"]
    causes = [write["cause"] for write in kedge.history("postgresserver", "main", "write")]
    assert causes == ["apply", "reference", "drift", "drift"]

    kedge.apply(postgres.manifest())
    assert postgres.roles()["cy"] == {"login", "theirs"}
    kedge.replay("--verify")


def test_a_name_is_only_ever_a_name(kedge, postgres):
    names = ['a"b', "Ann", "ann", 'x"; DROP ROLE manager; --', "o'neil\\'", "$$", "Жанна", "名" * 21, "a b\nc", "user"]
    group = 'Readers"; --'
    postgres.sql('CREATE ROLE "Readers""; --"; ALTER ROLE admin SET standard_conforming_strings = off')
    kedge.apply(postgres.manifest(memberOf=[group], leaverSuffix="'\""), acid(*names))
    assert postgres.roles() == {group: set()} | {name: {"login", group} for name in names}
    kedge.apply(acid())
    kedge.apply(acid(*names))
    assert postgres.roles() == {group: set()} | {name: {"login", group} for name in names}

    for name in ["n" * 64, "名" * 21 + "x"]:
        assert "has 64 bytes" in kedge.apply(acid(name), status=1).err
    assert "null character" in kedge.apply(acid("a\0b"), status=1).err


def test_what_the_server_refuses_holds_up_nobody_else(kedge, postgres):
    postgres.sql("CREATE ROLE wheel SUPERUSER")
    postgres.add_groups("readers")
    kedge.apply(postgres.manifest(username="manager"), acid("ann", "bob", "cy"))
    postgres.sql("ALTER ROLE ann REPLICATION; REVOKE ann FROM manager; ALTER ROLE bob SUPERUSER")
    groups = ["missing", "readers", "wheel"]
    kedge.apply(postgres.manifest(username="manager", memberOf=groups), acid("dee"), status=1)
    wanted = {"ann": LOGIN, "bob": SUPER, "cy": set(), "dee": {"login", "readers"}, "readers": set(), "wheel": {"super"}}
    assert postgres.roles() == wanted
    message = status_of(kedge)["message"]
    assert all(part in message for part in ['no role "missing"', '"bob" is a superuser', 'role "ann"', 'in "wheel"'])

    postgres.sql("ALTER ROLE ann NOREPLICATION; GRANT ann TO manager WITH ADMIN OPTION; ALTER ROLE bob NOSUPERUSER")
    kedge.apply(postgres.manifest(username="manager"))
    assert {name for name, has in postgres.roles().items() if "login" in has} == {"dee"}
    kedge.replay("--verify")


def test_one_members_trouble_with_a_group_is_hers_alone(kedge, postgres):
    postgres.add_groups("readers")
    kedge.apply(postgres.manifest(username="manager"), acid("ann", "bob", "cy"))
    postgres.sql("GRANT ann TO readers; GRANT readers TO cy")
    kedge.apply(postgres.manifest(username="manager", memberOf=["readers"]), status=1)
    assert 'membership in "readers" for "ann"' in status_of(kedge)["message"]
    assert "readers" in postgres.roles()["bob"]

    kedge.apply(postgres.manifest(username="manager"), acid("ann", "cy", "dee"), status=int(postgres.has_grantors()))
    assert postgres.roles()["bob"] == set() and postgres.roles()["dee"] == LOGIN
    assert ("readers" in postgres.roles()["cy"]) == ("had no effect" in status_of(kedge)["message"])
    kedge.replay("--verify")


def test_bytes_of_another_encoding_hinder_nobody(kedge, postgres):
    kedge.apply(postgres.manifest(), acid("ann", "bob"))
    postgres.sql("""CREATE DATABASE old TEMPLATE template0 ENCODING 'LATIN1';
        \\connect old
        CREATE ROLE "café"; COMMENT ON ROLE manager IS 'café'; COMMENT ON ROLE ann IS 'café'""")
    kedge.apply(acid("bob", "cy"))
    assert postgres.sql("SELECT rolname FROM pg_roles WHERE rolcanlogin AND length(rolname) < 4 ORDER BY 1") == "bob\ncy"
    assert not [statement for statement in postgres.writes()[5:] if 'COMMENT ON ROLE "ann"' in statement]


def test_a_team_goes_only_if_its_members_may_leave(kedge, postgres):
    kedge.apply(postgres.manifest(), acid("ann"))
    assert "PostgresTeam" not in kedge("drift").out
    kedge.apply(acid("ann", annotations={"kedge/mode": "observe"}))
    assert "only observed" in kedge("delete", "postgresteam", "teams", status=1).err
    kedge.apply(acid("ann"), postgres.manifest(password={"value": "wrong"}), status=1)
    assert "authentication failed" in kedge("delete", "postgresteam", "teams", "--wait", status=1).err
    kedge("delete", "postgresteam", "teams", "--abandon", "--wait")
    assert postgres.roles() == {"ann": LOGIN}
    kedge.apply(postgres.manifest())
    assert postgres.roles() == {"ann": set()}


def test_plans_and_modes_write_nothing(kedge, postgres):
    direct = kedge.plan(postgres.manifest(), acid("ann"), flags=["--direct", *kedge.cloud_flags()])
    assert list(direct) == ["main"] and direct["main"]["action"] == "update"
    assert 'CREATE ROLE "ann" LOGIN' in direct["main"]["requests"][0]["body"]["statements"]
    secret = {"valueFrom": {"secretKeyRef": {"name": "elsewhere", "key": "password"}}}
    blind = kedge.plan(postgres.manifest(password=secret), flags=["--direct", *kedge.cloud_flags()], status=1)
    assert "its Secret is needed" in blind["main"]["reason"] and "authentication failed" not in postgres.log
    kedge.apply(postgres.manifest(annotations={"kedge/mode": "observe"}), acid("ann"), status=1)
    assert status_of(kedge)["reason"] == "Drifted" and postgres.writes() == []

    kedge.apply(postgres.manifest())
    written = postgres.writes()
    plan = kedge.plan(acid())
    assert plan["teams"]["action"] == "update" and plan["main"]["risks"] == ["takes access away: 1 role"]
    kedge("pause", "postgresteam", "teams", "--reason", "audit")
    kedge("apply", "-f", kedge.file(acid()))
    wait_until(lambda: status_of(kedge)["reason"] == "Paused", "the server to be paused")
    assert postgres.writes() == written
    kedge("resume", "postgresteam", "teams")
    wait_until(lambda: postgres.roles() == {"ann": set()}, "the change")


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"host": None}, "give either host or instanceRef"),
        ({"host": "/var/run/postgresql"}, "one host name"),
        ({"host": "a,b"}, "one host name"),
        ({"host": "db:5432"}, "with no port"),
        ({"port": 70000}, "from 1 to 65535"),
        ({"sslMode": "verify_full"}, "verify-full"),
        ({"sslRootCert": "/etc/ca.pem"}, "in PEM"),
        ({"teamsAPI": {"url": "http://teams.example", "token": {"value": "t"}}}, "https://"),
    ],
)
def test_a_wrong_server_is_refused_by_name(kedge, fields, complaint):
    spec = {"host": "127.0.0.1", "username": "a", "teamId": "a", **fields}
    server = {"apiVersion": "postgres.kedge.dev/v1alpha1", "kind": "PostgresServer", "metadata": {"name": "a"}}
    given = {field: value for field, value in spec.items() if value is not None}
    assert complaint in kedge("validate", "-f", kedge.file({**server, "spec": given}), status=1).err
