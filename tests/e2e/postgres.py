"""A PostgreSQL server from Debian's package on loopback, a Teams API, and manifests for both."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest

from manifests import manifest
from programs import Server, environment, run

PASSWORD = "pg-secret-4f9a'\\ c2"
TOKEN = "teams-token-77d1e0"
DEBIANS = max(Path("/usr/lib/postgresql").glob("*/bin"), default="/missing")
PROGRAMS = Path(os.environ.get("KEDGE_POSTGRES_DIR", DEBIANS))
# PostgreSQL does not run as root.
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []


def team(name="teams", members=None, teams=None, superusers=None, **fields):
    spec = {"additionalMembers": members, "additionalTeams": teams, "additionalSuperuserTeams": superusers}
    given = {field: value for field, value in spec.items() if value is not None}
    return {"spec": {}, **manifest("acid.zalan.do/v1", "PostgresTeam", name, **given, **fields)}


def acid(*members, **fields):
    return team(members={"acid": list(members)}, **fields)


def own_folder():
    folder = Path(tempfile.mkdtemp(prefix="kedge-pg."))
    if AS_NOBODY:
        os.chown(folder, 65534, 65534)
    return folder


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as probe:
        return probe.getsockname()[1]


class Postgres(Server):
    """`admin` is a superuser. `manager` may only make roles, like the user of a Cloud SQL instance."""

    def __init__(self, template, standby=False):
        self.folder = own_folder()
        self.env = environment(self.folder, PGPASSWORD=PASSWORD, PGCLIENTENCODING="UTF8")
        self.data = self.folder / "data"
        run([*AS_NOBODY, "cp", "-a", template / "data", self.data], self.env)
        if standby:
            (self.data / "standby.signal").touch()
        self.certificate = (self.data / "server.crt").read_text()
        self.port = free_port()
        self.starts = 0
        self.start()

    def start(self):
        self.starts += 1
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "ssl=on"]
        settings += ["shared_buffers=8MB", "log_statement=all", "log_line_prefix=%a ", f"port={self.port}"]
        words = [*AS_NOBODY, PROGRAMS / "postgres", "-D", self.data, *(f"--{setting}" for setting in settings)]
        super().__init__(words, self.env, self.folder / f"server-{self.starts}.log")
        self.await_log("ready to accept")

    def close(self):
        if not self.is_over:
            self.stop(signal.SIGINT)
        shutil.rmtree(self.folder)

    def psql(self, user="admin"):
        place = f"host=127.0.0.1 port={self.port} dbname=postgres sslmode=disable user={user}"
        return [str(PROGRAMS / "psql"), "--no-psqlrc", "-qAt", "-v", "ON_ERROR_STOP=1", place]

    def sql(self, text):
        return run(self.psql(), self.env, stdin=text).out.strip()

    def roles(self):
        """The flags and groups of each role, but for those that the server came with."""
        rows = self.sql("""SELECT json_agg(json_build_array(rolname, rolcanlogin, rolsuper,
            ARRAY(SELECT g.rolname FROM pg_auth_members JOIN pg_roles g ON g.oid = roleid WHERE member = r.oid)))
            FROM pg_roles r WHERE rolname !~ '^pg_' AND rolname NOT IN ('postgres', 'admin', 'manager')""")
        return {
            name: {*["login"] * login, *["super"] * is_super, *groups}
            for name, login, is_super, groups in json.loads(rows or "[]")
        }

    def add_groups(self, *names):
        for name in names:
            self.sql(f"CREATE ROLE {name}; GRANT {name} TO manager WITH ADMIN OPTION")

    def has_grantors(self):
        return int(self.sql("SHOW server_version_num")) >= 160000

    def statements(self):
        """Those that kedge has sent."""
        start = "kedge LOG:  execute <unnamed>: "
        return [line.removeprefix(start) for line in self.log.splitlines() if line.startswith(start)]

    def writes(self):
        return [statement for statement in self.statements() if not statement.startswith("SELECT")]

    def manifest(self, name="main", **fields):
        spec = {"host": "127.0.0.1", "port": self.port, "username": "admin", "password": {"value": PASSWORD}}
        spec = {**spec, "sslMode": "disable", "teamId": "acid", **fields}
        given = {field: value for field, value in spec.items() if value is not None}
        return manifest("postgres.kedge.dev/v1alpha1", "PostgresServer", name, **given)


class TeamsApi(ThreadingHTTPServer):
    """`teams` holds a list of members for each team, or else a status and a body."""

    def __init__(self):
        self.teams = {}
        self.calls = []
        super().__init__(("127.0.0.1", 0), TeamsHandler)
        self.spec = {"url": f"http://127.0.0.1:{self.server_port}/api/", "token": {"value": TOKEN + "\n"}}
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}).start()

    def close(self):
        self.shutdown()
        self.server_close()


class TeamsHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.calls.append((self.path, self.headers["Authorization"]))
        found = self.server.teams.get(unquote(self.path.removeprefix("/api/teams/")), (404, "no such team"))
        status, body = (200, json.dumps({"member": found, "token": TOKEN})) if isinstance(found, list) else found
        self.send_response(status)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def postgres_template():
    assert PROGRAMS.exists(), "PostgreSQL is missing; ops/install-packages --dev installs it"
    folder = own_folder()
    env = environment(folder)
    (folder / "password").write_text(PASSWORD)
    (folder / "password").chmod(0o644)
    cluster = ["-D", "data", "-U", "postgres", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C"]
    run([*AS_NOBODY, PROGRAMS / "initdb", *cluster, "--no-sync"], env)
    users = f"CREATE USER admin SUPERUSER PASSWORD $${PASSWORD}$$; CREATE USER manager CREATEROLE PASSWORD $${PASSWORD}$$"
    run([*AS_NOBODY, PROGRAMS / "postgres", "--single", "-F", "-D", "data", "postgres"], env, stdin=users)
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "data/server.key"]
    run([*AS_NOBODY, "openssl", "req", "-x509", *key, "-subj", "/CN=localhost", "-out", "data/server.crt"], env)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def postgres(postgres_template):
    with closing(Postgres(postgres_template)) as running:
        yield running


@pytest.fixture
def teams_api():
    with closing(TeamsApi()) as running:
        yield running


def status_of(kedge, name="main"):
    status = kedge("get", "postgresserver", name, "-o", "json").json["status"]
    return {**status, **status["conditions"][0]}


def holding(postgres, statement):
    """A session that has run the statement in a transaction, which ends with its input."""
    session = subprocess.Popen(
        postgres.psql(), env=postgres.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    session.stdin.write(f"BEGIN; {statement}; SELECT 'held';\n")
    session.stdin.flush()
    assert session.stdout.readline() == "held\n"
    return session
