"""kedge as one test's user has it: a folder, a cloud to call, the command line and daemons."""

import itertools
import re
from contextlib import ExitStack

import yaml

from calls import call
from manifests import PROJECT
from programs import Server, environment, program, run, wait_until


class Daemon(Server):
    def await_ready(self):
        self.socket = self.await_log(r"is ready on (.*); credentials")[1]
        found = re.search(r"metrics are on http://127\.0\.0\.1:(\d+)/metrics", self.log)
        self.metrics_port = int(found[1]) if found else None

    def api(self, method, path, body=None):
        return call(self.socket, method, path, body)

    def probe(self, path):
        return call(self.metrics_port, "GET", path)

    def conditions(self):
        """The Ready condition of each resource, by its name."""
        items = self.api("GET", "/kedge/v1/objects")[1]["items"]
        return {
            item["metadata"]["name"]: item["status"]["conditions"][0]
            for item in items
            if "conditions" in item.get("status", {})
        }

    def await_reason(self, name, reason):
        wait_until(lambda: self.conditions()[name]["reason"] == reason, f"{name} to be {reason}")


class Kedge:
    def __init__(self, folder, endpoint):
        self.folder = folder
        self.endpoint = endpoint
        self.data_dir = folder / "data"
        self.socket = self.data_dir / "kedge.sock"
        self.daemons = ExitStack()
        self.numbers = itertools.count(1)

    def __call__(self, *words, status=0, stdin="", name="kedge"):
        # Without the variable, a client would call on the machine's own daemon.
        return run([program(name), *words], environment(self.folder, KEDGE_SOCKET=self.socket), status, stdin)

    def cloud_flags(self, project=PROJECT):
        return ["--endpoint", self.endpoint, *(["--project", project] if project else [])]

    def serve_words(self, flags, project=PROJECT, metrics="127.0.0.1:0", name="kedge"):
        place = ["--data-dir", self.data_dir, "--metrics-listen", metrics]
        return [program(name), "serve", *place, *self.cloud_flags(project), *flags]

    def serve(self, *flags, env=None, log_file=None, **settings):
        log_file = log_file or self.folder / f"daemon-{next(self.numbers)}.log"
        daemon = Daemon(self.serve_words(flags, **settings), environment(self.folder, **(env or {})), log_file)
        self.daemons.callback(daemon.close)
        daemon.await_ready()
        return daemon

    def refused_start(self, *flags, env=None, status=1, **settings):
        """Returns what a daemon that must not start has to say."""
        return run(self.serve_words(flags, **settings), environment(self.folder, **(env or {})), status).err

    def write(self, name, text, mode=0o600):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def file(self, *documents):
        return self.write(f"file-{next(self.numbers)}.yaml", yaml.safe_dump_all(documents))

    def apply(self, *documents, flags=(), status=0):
        return self("apply", "-f", self.file(*documents), "--wait", *flags, status=status)

    def plan(self, *documents, flags=(), status=0):
        """The entries of a plan in JSON, by name."""
        plan = self("plan", "-f", self.file(*documents), "-o", "json", *flags, status=status).json
        return {entry["name"]: entry for entry in plan["resources"]}

    def history(self, kind, name, of_type):
        events = self("history", kind, name, "-o", "json").json["events"]
        return [event for event in events if event["type"] == of_type]

    def replay(self, *flags, **expected):
        return self("replay", "--data-dir", self.data_dir, *flags, **expected)
