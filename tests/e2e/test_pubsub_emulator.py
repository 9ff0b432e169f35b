"""Topics and subscriptions on Google's own Pub/Sub emulator, which we did not write."""

import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from calls import call
from kedge import Kedge
from manifests import SUBSCRIPTIONS, TOPICS, retaining, subscription, topic
from metrics import sample
from programs import environment, wait_until

ORDERS = TOPICS + "orders"
BILLING = SUBSCRIPTIONS + "billing"


def find_emulator():
    gcloud = shutil.which("gcloud")
    roots = [Path("/usr/lib/google-cloud-sdk"), *([Path(gcloud).resolve().parents[1]] if gcloud else [])]
    paths = [root / "platform/pubsub-emulator/bin/cloud-pubsub-emulator" for root in roots]
    return next((path for path in paths if path.exists()), None)


@pytest.fixture
def emulator(folder):
    """Its port."""
    script, java = find_emulator(), shutil.which("java")
    if not script or not java:
        pytest.skip("the Pub/Sub emulator or Java is not installed")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    log_file = folder / "emulator.log"
    with log_file.open("wb") as log:
        # The script starts Java as a child, so they get a process group to be ended by.
        process = subprocess.Popen(
            [script, "--host=127.0.0.1", f"--port={port}"],
            env=environment(folder, PATH=f"{Path(java).parent}:/usr/bin:/bin"),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        wait_until(lambda: "Server started" in log_file.read_text() or process.poll() is not None, "the emulator")
        assert process.poll() is None, log_file.read_text()
        yield port
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def kedge(folder, emulator):
    user = Kedge(folder, f"http://127.0.0.1:{emulator}")
    with user.daemons:
        yield user


def documents(retention_seconds, **billing):
    dead_letters = {"deadLetterTopicRef": {"name": "dead"}, "maxDeliveryAttempts": 10}
    return [
        retaining("orders", retention_seconds, labels={"team": "shop"}),
        topic("dead"),
        subscription("billing", "orders", deadLetterPolicy=dead_letters, **billing),
    ]


def test_create_update_drift_and_delete(kedge, emulator):
    def live(name):
        status, resource = call(emulator, "GET", f"/v1/{name}")
        assert status in [200, 404]
        return resource if status == 200 else None

    def by_hand(method, name, body=None):
        status, answer = call(emulator, method, f"/v1/{name}", body)
        assert status == 200, answer

    def settled_values():
        return live(ORDERS)["messageRetentionDuration"], live(BILLING)["ackDeadlineSeconds"]

    daemon = kedge.serve("--resync", "200ms")
    kedge.apply(*documents(3600, ackDeadlineSeconds=20))
    assert settled_values() == ("3600s", 20)
    assert live(ORDERS)["labels"] == {"team": "shop"}
    assert live(BILLING)["topic"] == ORDERS
    assert live(BILLING)["deadLetterPolicy"] == {"deadLetterTopic": TOPICS + "dead", "maxDeliveryAttempts": 10}

    retries = {"minimumBackoff": "5s", "maximumBackoff": "60s"}
    file = kedge.file(*documents(7200, ackDeadlineSeconds=40, retryPolicy=retries))
    kedge("apply", "-f", file, "--wait")
    assert settled_values() == ("7200s", 40)
    assert live(BILLING)["retryPolicy"] == retries

    retention = {"name": ORDERS, "messageRetentionDuration": "900s"}
    by_hand("PATCH", ORDERS, {"topic": retention, "updateMask": "messageRetentionDuration"})
    deadline = {"name": BILLING, "ackDeadlineSeconds": 99}
    by_hand("PATCH", BILLING, {"subscription": deadline, "updateMask": "ackDeadlineSeconds"})
    by_hand("DELETE", TOPICS + "dead")
    wait_until(lambda: settled_values() == ("7200s", 40) and live(TOPICS + "dead"), "the repairs")
    for name in ["orders", "dead", "billing"]:
        daemon.await_reason(name, "UpToDate")
    kedge("plan", "-f", file, "--exit-code")
    for kind, name in [("pubsubtopic", "orders"), ("pubsubsubscription", "billing")]:
        assert [write["cause"] for write in kedge.history(kind, name, "write")] == ["apply", "apply", "drift"]

    kedge("delete", "-f", file, "--wait", "--yes")
    assert [live(name) for name in [ORDERS, TOPICS + "dead", BILLING]] == [None] * 3
    assert "none differs" in kedge.replay("--verify").out


def test_its_listings_confirm_what_was_read_and_show_drift(kedge, emulator):
    def confirmed(kind):
        return sample(daemon, "kedge_listed_total", kind=kind, result="unchanged") or 0

    names = [f"orders-{number}" for number in range(6)]
    daemon = kedge.serve("--resync", "200ms")
    kedge.apply(*[retaining(name, 3600) for name in names], *[subscription(name, name) for name in names])
    wait_until(lambda: min(confirmed("PubSubTopic"), confirmed("PubSubSubscription")) >= 3 * len(names), "listings")
    assert sample(daemon, "kedge_listed_total", result="read") == 0

    assert call(emulator, "DELETE", f"/v1/{SUBSCRIPTIONS}orders-3")[0] == 200
    wait_until(lambda: call(emulator, "GET", f"/v1/{SUBSCRIPTIONS}orders-3")[0] == 200, "the repair")
