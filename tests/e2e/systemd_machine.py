"""Real systemd as PID 1 in namespaces of its own, with loopback as its only network."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from programs import ROOT, run, wait_until

UNSHARE = ["unshare", "--fork", "--kill-child", "--pid", "--mount", "--net", "--cgroup", "--uts", "--ipc"]
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def own_cgroup():
    """Our folder in the unified hierarchy, if there is one."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    below = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    return next((Path(mount[1]) / below for mount in mounts if mount[2] == "cgroup2"), None)


def why_not_here():
    if os.geteuid() != 0 or not Path("/lib/systemd/systemd").exists() or not Path("/lib").is_symlink():
        return "it takes root, systemd and a merged /usr"
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0:
        return "namespaces cannot be made"
    if not own_cgroup() or not os.access(own_cgroup(), os.W_OK):
        return "there is no cgroup to write to"
    if "overlay" not in Path("/proc/filesystems").read_text():
        return "the kernel has no overlay file system"
    return None


class Machine:
    def __init__(self, pid, home):
        self.pid = pid
        self.env = {"PATH": PATH, "HOME": str(home)}

    def __call__(self, *words, status=0, stdin=""):
        enter = ["nsenter", "--target", self.pid, "--mount", "--pid", "--net", "--uts", "--ipc"]
        return run([*enter, *words], self.env, status, stdin)

    def on_its_network(self, *words):
        """The words that run one of our own programs on its loopback."""
        return ["nsenter", "--target", self.pid, "--net", *words]

    def path(self, name):
        return Path(f"/proc/{self.pid}/root{name}")

    def write(self, name, text):
        self("install", "-D", "-m", "0644", "/dev/null", name)
        self.path(name).write_text(text)

    def unit(self, name):
        return self("systemctl", "show", "--value", "--property", name, "kedge").out.strip()


def remove_cgroup(cgroup):
    wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(), "the machine's processes to end")
    for below, _, _ in os.walk(cgroup, topdown=False):
        os.rmdir(below)


@contextmanager
def booted(folder):
    if why := why_not_here():
        pytest.skip(why)
    root = folder / "root"
    root.mkdir()
    cgroup = own_cgroup() / f"kedge-test-{os.getpid()}"
    with ExitStack() as stack:
        cgroup.mkdir()
        stack.callback(remove_cgroup, cgroup)
        join = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup]
        words = [*join, *UNSHARE, ROOT / "tests/e2e/boot-systemd", root]
        with open(folder / "boot.log", "w") as log:
            boot = subprocess.Popen(words, env={"PATH": PATH}, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        stack.callback(boot.wait)
        stack.callback(boot.kill)

        def first_process():
            assert boot.poll() is None, (folder / "boot.log").read_text()
            members = cgroup / "init.scope/cgroup.procs"
            for pid in members.read_text().split() if members.exists() else []:
                if pid != str(boot.pid) and Path(f"/proc/{pid}/root/run/systemd/private").exists():
                    return pid
            return None

        machine = Machine(wait_until(first_process, "systemd to start"), folder)
        # What follows installs packages, and must not be on the real root.
        assert machine.path("/.layers").is_dir()
        yield machine
