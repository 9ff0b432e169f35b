"""Drives a headless Chromium through its DevTools pipe."""

import itertools
import json
import os
import select
import shutil
import subprocess

import pytest

from programs import PATIENCE_SECONDS, environment, wait_until

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
    --disable-component-update --remote-debugging-pipe""".split()


class Browser:
    def __init__(self, folder):
        chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
        flags = [*FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder / 'profile'}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # Chromium reads descriptor 3 and writes 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >chromium.log 2>&1', "sh", chromium, *flags],
            env=environment(folder, TZ="America/New_York"),
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.numbers = itertools.count(1)
        self.unread = b""
        self.heard = []
        self.session = {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ["Network", "Log", "Runtime"]:
            self.send(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0], "Chromium is silent"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has exited"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def send(self, method, **params):
        number = next(self.numbers)
        message = {"id": number, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (message := self.receive()).get("id") != number:
            self.heard.append(message)
        assert "error" not in message, message
        return message["result"]

    def __call__(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, file):
        self.heard = []
        self.send("Page.navigate", url=file.as_uri())
        loaded = f"location.href === '{file.as_uri()}' && document.readyState === 'complete'"
        wait_until(lambda: self(loaded), "the page")

    def resize(self, width, height):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])

    def press(self, *keys):
        for key in keys:
            text = {"Enter": "\r", "Escape": ""}.get(key, key)
            self.send("Input.dispatchKeyEvent", type="keyDown", key=key, text=text)
            self.send("Input.dispatchKeyEvent", type="keyUp", key=key)

    def drag(self, selector, start=0.5, end=0.5):
        """Between two shares of the element's width; by default, a click."""
        box = self(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        for step, share in [("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)]:
            place = {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}
            self.send("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **place)

    click = drag

    def fill(self, field, value):
        found = f"document.getElementById({field!r})"
        self(f"{found}.value = {json.dumps(value)}; {found}.dispatchEvent(new Event('input'))")

    def texts(self, selector):
        return self(f"[...document.querySelectorAll({selector!r})].map((each) => each.textContent)")

    def told(self, *methods):
        return [message["params"] for message in self.heard if message.get("method") in methods]

    def close(self):
        # It exits at the end of its input.
        self.process.stdin.close()
        try:
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
            self.process.stdout.close()
