"""Runs the built programs apart from the machine's settings, and holds each to a clean exit."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "docs/examples"

# Only a failing test waits this long. It leaves room for sanitizers on a busy machine.
PATIENCE_SECONDS = 120

# A sanitizer's own status is 1, which a test may expect of kedge.
SANITIZER_STATUS = 97
SANITIZER_REPORT = re.compile(r"(Address|Leak|Thread|UndefinedBehavior)Sanitizer|: runtime error: ")


def program(name):
    return Path(os.environ.get("KEDGE_BIN", ROOT / "build/bin")).resolve() / name


def environment(home, **extra):
    return {
        "PATH": "/usr/bin:/bin",
        "HOME": str(home),
        "TMPDIR": str(home),
        "NO_GCE_CHECK": "true",
        "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}",
        "TSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:suppressions={ROOT}/tests/e2e/threads.supp",
        "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:print_stacktrace=1",
        **{name: str(value) for name, value in extra.items()},
    }


def wait_until(condition, what):
    """Returns the first true value of `condition`."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        if waited > PATIENCE_SECONDS:
            pytest.fail(f"gave up waiting for {what}")
        # Asking too often would slow down the program that is asked.
        time.sleep(0.01 + waited / 10)
    return value


class Output:
    def __init__(self, out, err):
        self.out = out
        self.err = err

    @property
    def json(self):
        return json.loads(self.out)


def run(words, env, status=0, stdin=""):
    """Runs a command to its end, which must come with `status`."""
    words = [str(word) for word in words]
    done = subprocess.run(
        words, env=env, cwd=env["HOME"], input=stdin, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    report = f"{' '.join(words)} exited {done.returncode}\n{done.stdout[-4000:]}\n{done.stderr[-8000:]}"
    assert not SANITIZER_REPORT.search(done.stderr), report
    assert done.returncode == status, report
    return Output(done.stdout, done.stderr)


class Server:
    """A program that runs until it is stopped, with all of its output in one file."""

    def __init__(self, words, env, log_file):
        self.log_file = log_file
        self.is_over = False
        with open(log_file, "ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in words],
                env=env,
                cwd=env["HOME"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def await_log(self, pattern):
        def search():
            has_exited = self.process.poll() is not None
            found = re.search(pattern, self.log)
            assert found or not has_exited, f"it exited {self.process.returncode}:\n{self.log[-8000:]}"
            return found

        return wait_until(search, f"{pattern!r} in {self.log_file}")

    def stop(self, by=signal.SIGTERM):
        self.process.send_signal(by)
        self.await_exit(-by if by == signal.SIGKILL else 0)

    def await_exit(self, status=0):
        self.is_over = True
        try:
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
        assert not SANITIZER_REPORT.search(self.log), self.log[-8000:]
        assert self.process.returncode == status, self.log[-8000:]

    def close(self):
        if not self.is_over:
            self.stop()
