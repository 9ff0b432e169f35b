"""PostgreSQL and a Teams API when they fail, and kedge when it is killed."""

import json
import signal
import socket
from contextlib import closing

import pytest

from manifests import PROJECT, manifest, topic
from postgres import PASSWORD, TOKEN, Postgres, acid, holding, status_of, team
from programs import run, wait_until

LOGIN = {"login"}
OFTEN = {"cnrm.cloud.google.com/reconcile-interval-in-seconds": "1"}


def await_message(kedge, words, name="main"):
    wait_until(lambda: words in status_of(kedge, name)["message"], f"the status to say {words!r}")


def test_the_teams_api_adds_members_and_its_failure_takes_none_away(kedge, postgres, teams_api):
    daemon = kedge.serve(env={"GOOGLE_OAUTH_ACCESS_TOKEN": "for-google"})
    teams_api.teams = {"acid": ["ann"], "a/b?c": ["bob"]}
    teams = team(members={"acid": ["al"], "virtual": ["vi"]}, teams={"acid": ["virtual", "a/b?c"]})
    kedge.apply(postgres.manifest(teamsAPI=teams_api.spec, annotations=OFTEN), teams)
    everyone = {name: LOGIN for name in ["al", "ann", "bob", "vi"]}
    assert postgres.roles() == everyone and status_of(kedge)["virtualTeams"] == ["virtual"]
    paths = ["/api/teams/acid", "/api/teams/virtual", "/api/teams/a%2Fb%3Fc"]
    assert set(teams_api.calls) == {(path, f"Bearer {TOKEN}") for path in paths}

    echo = json.dumps({"error": {"code": 404, "message": f"bad token {TOKEN}"}})
    for answer in [(500, echo), (200, "{}"), (401, echo), (200, '{"member": [7]}'), (302, ""), (200, "<html>")]:
        teams_api.teams["acid"] = answer
        kedge("apply", "-f", kedge.file(postgres.manifest(teamsAPI=teams_api.spec, annotations=OFTEN)))
        await_message(kedge, "no list of names" if answer[0] == 200 else f"it answered {answer[0]}")
        assert postgres.roles() == everyone

    teams_api.teams["acid"] = ["n" * 64]
    await_message(kedge, "has 64 bytes")
    wait_until(lambda: postgres.roles() == everyone | {"ann": set()}, "ann to leave")

    shown = [daemon.log, daemon.probe("/metrics")[1], kedge("get", "-A", "-o", "json").out]
    shown += [kedge("history", "postgresserver", "main", "-o", "json").out]
    shown += [json.dumps(kedge.plan(team(members={"acid": ["new"]}), status=0))]
    daemon.stop()
    shown += [kedge("journal", "export", "--data-dir", kedge.data_dir).out]
    shown += [path.read_bytes().decode("latin-1") for path in kedge.data_dir.rglob("*") if path.is_file()]
    assert not [text for text in shown if TOKEN in text or PASSWORD[:14] in text]
    kedge.replay("--verify")


def test_a_server_that_is_down_or_silent_is_unknown_and_stalls_nothing(kedge, daemon, postgres, sandbox):
    with closing(socket.create_server(("127.0.0.1", 0))) as silent:
        kedge("apply", "-f", kedge.file(postgres.manifest("silent", namespace="b", port=silent.getsockname()[1])))
        with closing(silent.accept()[0]):
            kedge.apply(postgres.manifest(), acid("ann"), topic("orders"))
    assert postgres.roles() == {"ann": LOGIN} and len(sandbox.resources()) == 1

    postgres.stop(signal.SIGINT)
    kedge("apply", "-f", kedge.file(acid("bob")))
    await_message(kedge, "cannot connect to 127.0.0.1")
    assert kedge.plan(postgres.manifest(), status=1)["main"]["action"] == "blocked"
    postgres.start()
    daemon.await_reason("teams", "UpToDate")
    assert postgres.roles() == {"ann": set(), "bob": LOGIN}


def test_a_standby_is_unknown_until_it_is_promoted(kedge, daemon, postgres_template):
    with closing(Postgres(postgres_template, standby=True)) as standby:
        kedge("apply", "-f", kedge.file(standby.manifest(), acid("ann")))
        await_message(kedge, "read-only")
        assert standby.writes() == []
        standby.sql("SELECT pg_promote()")
        daemon.await_reason("main", "UpToDate")
        assert standby.roles() == {"ann": LOGIN}


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"host": "localhost", "sslMode": None}, "certificate verify failed"),
        ({"sslMode": None, "sslRootCert": True}, "does not match host name"),
        ({"password": {"value": "wrong"}}, "password authentication failed"),
        ({"password": None}, "password authentication failed"),
        ({"database": "host=example.invalid"}, "does not exist"),
    ],
)
def test_a_refused_login_takes_a_person(kedge, postgres, fields, complaint):
    kedge.serve(env={"PGPASSWORD": PASSWORD, "PGSSLMODE": "disable"})
    given = {field: postgres.certificate if value is True else value for field, value in fields.items()}
    assert complaint in kedge.apply(postgres.manifest(**given), acid("ann"), status=1).err
    assert postgres.statements() == []


def test_an_instance_gives_its_address_and_its_authority(kedge, daemon, postgres, sandbox):
    spec = {"databaseVersion": "POSTGRES_15", "region": "us-east1", "settings": {"tier": "db-g1-small"}}
    kedge.apply(manifest("sql.cnrm.cloud.google.com/v1beta1", "SQLInstance", "db", **spec))
    name = f"projects/{PROJECT}/instances/db"

    def reshape(**fields):
        # Each change gives the instance the sandbox's own addresses back, which are not on loopback.
        addresses = [{"type": "PRIVATE", "ipAddress": "127.0.0.1"}]
        sandbox.patch(name, {**fields, "ipAddresses": addresses, "serverCaCert": {"cert": postgres.certificate}})
        assert sandbox.resources()[name]["ipAddresses"] == addresses

    reshape()
    by_name = {"host": None, "sslMode": None, "instanceRef": {"name": "db"}, "addressType": "PRIVATE"}
    kedge.apply(postgres.manifest(**by_name), acid("ann"))
    kedge.apply(postgres.manifest(**by_name, sslRootCert=postgres.certificate))
    assert postgres.roles() == {"ann": LOGIN}

    # An authority that signs for many instances: the name must match too.
    shared = {"ipConfiguration": {"serverCaMode": "GOOGLE_MANAGED_CAS_CA"}}
    external = postgres.manifest(**{**by_name, "instanceRef": {"external": "db"}})
    reshape(settings=shared, dnsName="other.sql.invalid.")
    assert "does not match host name" in kedge.apply(external, status=1).err
    reshape(dnsName="localhost.")
    kedge.apply(external, acid("bob"))
    assert postgres.roles() == {"ann": set(), "bob": LOGIN}


def test_an_unchanged_resync_is_one_query(kedge, daemon, postgres):
    kedge.apply(postgres.manifest(annotations=OFTEN), acid("ann", "bob"))
    wait_until(lambda: (found := kedge.history("postgresserver", "main", "unchanged")) and found[-1]["count"] >= 2, "two")
    daemon.stop()
    since = postgres.statements()[postgres.statements().index(postgres.writes()[-1]) + 1 :]
    assert len(set(since)) == 1 and len(since) >= 3
    assert postgres.log.count("kedge LOG:") == len(postgres.statements())


@pytest.mark.parametrize("commits", [False, True])
def test_a_kill_in_the_middle_of_a_change_loses_no_role(kedge, postgres, commits):
    people = [f"person-{number:03}" for number in range(200)]
    daemon = kedge.serve()
    # kedge's transaction gets as far as this name, and waits.
    with holding(postgres, 'CREATE ROLE "person-100"') as rival:
        kedge("apply", "-f", kedge.file(postgres.manifest(), acid(*people)))
        waiting = "FROM pg_stat_activity WHERE application_name = 'kedge' AND wait_event_type = 'Lock'"
        wait_until(lambda: postgres.sql(f"SELECT pid {waiting}"), "kedge's write to wait")
        daemon.stop(signal.SIGKILL)
        if not commits:
            postgres.sql(f"SELECT pg_terminate_backend(pid, 60000) {waiting}")
        rival.stdin.close()
    wait_until(lambda: not postgres.sql("SELECT 1 FROM pg_stat_activity WHERE application_name = 'kedge'"), "its end")
    assert len(postgres.roles()) in ([0, 200] if commits else [0])

    daemon = kedge.serve()
    daemon.await_reason("teams", "UpToDate")
    assert postgres.roles() == {name: LOGIN for name in people}
    assert kedge.history("postgresserver", "main", "answer")[0]["verdict"]["result"] == "unknown"
    daemon.stop()
    kedge.replay("--verify")


def test_a_new_daemon_knows_its_roles_and_waits_for_their_teams(kedge, postgres):
    daemon = kedge.serve()
    kedge.apply(postgres.manifest(), acid("ann", "bob"))
    daemon.stop()
    run(["rm", "-r", kedge.data_dir], postgres.env)
    kedge.serve()
    assert "RolesHeld" in kedge.apply(postgres.manifest(), acid("ann"), status=1).err
    assert postgres.roles() == {"ann": LOGIN, "bob": LOGIN}
    kedge("resume", "postgresserver", "main")
    wait_until(lambda: postgres.roles() == {"ann": LOGIN, "bob": set()}, "bob to leave")


def test_a_locked_role_holds_up_no_other(kedge, daemon, postgres):
    kedge.apply(postgres.manifest(), acid("ann", "bob"))
    with holding(postgres, "ALTER ROLE ann CREATEDB"):
        kedge("apply", "-f", kedge.file(acid("cy")))
        wait_until(lambda: postgres.roles() == {"ann": LOGIN, "bob": set(), "cy": LOGIN}, "the others")
    wait_until(lambda: postgres.roles()["ann"] == set(), "ann to leave")


def test_a_team_whose_file_goes_is_pruned(kedge, postgres):
    kedge.write("estate/server.yaml", kedge.file(postgres.manifest(), acid("ann")).read_text())
    more = kedge.write("estate/more.yaml", kedge.file(acid("bob", name="more")).read_text())
    kedge.serve("--manifests", more.parent, "--prune", "--prune-share", "100%")
    wait_until(lambda: postgres.roles() == {"ann": LOGIN, "bob": LOGIN}, "the roles")
    more.unlink()
    wait_until(lambda: postgres.roles() == {"ann": LOGIN, "bob": set()}, "bob to leave")
