"""The real kubectl, with a credential for a daemon's TLS port. Its tests are skipped where it is missing."""

import os
import shutil

import pytest

from programs import Server, environment, run

PROGRAM = shutil.which("kubectl", path=os.environ.get("KEDGE_KUBERNETES_DIR") or None)
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Kubectl:
    def __init__(self, kedge, *flags):
        if not PROGRAM:
            pytest.skip("kubectl is missing; see KEDGE_KUBERNETES_DIR")
        self.kedge = kedge
        self.daemon = kedge.serve("--listen", "127.0.0.1:0", *flags)
        self.config = kedge.write("kubeconfig", kedge("kubeconfig").out)

    def environment(self, **extra):
        return environment(self.kedge.folder, KUBECONFIG=self.config, **extra)

    def __call__(self, *words, status=0, **env):
        return run([PROGRAM, *words], self.environment(**env), status)

    def apply(self, *documents, flags=(), status=0):
        return self("apply", "-f", self.kedge.file(*documents), *flags, status=status)

    def diff(self, *documents, flags=(), status):
        """The lines that differ, without their indentation."""
        lines = self("diff", "-f", self.kedge.file(*documents), *flags, status=status).out.splitlines()
        return [line[0] + line[1:].strip() for line in lines if line[:2] in ("+ ", "- ")]

    def get(self, *words):
        return self("get", *words, "-o", "json", "--show-managed-fields").json

    def ready(self, *words):
        self("wait", "--for=condition=Ready", "--timeout=100s", *words)

    def start(self, *words):
        """For a command that goes on until it is stopped."""
        running = Server([PROGRAM, *words], self.environment(), self.kedge.folder / f"{next(self.kedge.numbers)}.log")
        self.kedge.daemons.callback(running.process.wait)
        self.kedge.daemons.callback(running.process.kill)
        return running


def rows(output):
    return [line.split() for line in output.out.splitlines()]
