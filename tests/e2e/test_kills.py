"""kill -9, again and again, amid applies, edits and deletes. KEDGE_KILLS says how often."""

import http.client
import itertools
import os
import random
import signal
from collections import Counter
from threading import Timer

from manifests import COMMITMENTS, TOPICS, commitment, manifest, retaining
from programs import wait_until

KILLS = int(os.environ.get("KEDGE_KILLS", 6))
LIVE_TOPICS = 30


def network(name):
    return manifest("compute.cnrm.cloud.google.com/v1beta1", "ComputeNetwork", name, autoCreateSubnetworks=False)


class Client:
    """It never sends a request again, so whatever was acknowledged has to be kedge's own memory."""

    def __init__(self):
        self.chance = random.Random(1)
        self.numbers = itertools.count(600)
        self.topics = {}  # the retentions that each may have, with None for gone
        self.others = set()
        self.acknowledged = 0

    def send(self, daemon, route, body):
        try:
            status, answer = daemon.api("POST", f"/kedge/v1/{route}", body)
        except (OSError, http.client.HTTPException):
            return False
        assert status == 200, answer
        self.acknowledged += 1
        return True

    def act(self, daemon):
        number = next(self.numbers)
        live = sorted(name for name, values in self.topics.items() if None not in values)
        # The first is a purchase, since a slow daemon leaves time for only a few.
        if not self.others or self.chance.random() < 0.15:
            document = self.chance.choice([commitment, network] if self.others else [commitment])(f"other-{number}")
            if stored := self.send(daemon, "apply", {"documents": [document]}):
                self.others.add(f"other-{number}")
            return stored
        name = self.chance.choice(live) if live and self.chance.random() < 0.6 else f"topic-{number}"
        value = None if name in live and len(live) > LIVE_TOPICS else f"{number}s"
        if value:
            stored = self.send(daemon, "apply", {"documents": [retaining(name, number)]})
        else:
            stored = self.send(daemon, "delete", {"objects": [{"kind": "PubSubTopic", "name": name}], "confirmed": True})
        self.topics[name] = {value} if stored else self.topics.get(name, {None}) | {value}
        return stored


def test_nothing_is_lost_or_doubled(kedge, sandbox):
    sandbox.settings(latencyMs=15, operationMs=100)
    client = Client()
    for _ in range(KILLS):
        daemon = kedge.serve("--rate-limit", "off")
        # The kill falls at a random moment of the load.
        killer = Timer(client.chance.uniform(0, 0.15), daemon.process.kill)
        for _ in range(3):
            assert client.act(daemon)
        killer.start()
        while client.act(daemon):
            pass
        killer.join()
        daemon.await_exit(-signal.SIGKILL)

    daemon = kedge.serve("--rate-limit", "off")
    wait_until(lambda: all(ready["status"] == "True" for ready in daemon.conditions().values()), "all to be ready")
    wait_until(lambda: "deletionTimestamp" not in str(daemon.api("GET", "/kedge/v1/objects")[1]), "the deletions")
    objects, cloud = daemon.conditions().keys(), sandbox.resources()
    assert client.others <= objects
    assert {name.rpartition("/")[2] for name in cloud if "/routes/" not in name} == objects
    for name, values in client.topics.items():
        assert cloud.get(TOPICS + name, {}).get("messageRetentionDuration") in values, name
    creates = Counter(call["resource"] for call in sandbox.writes() if call["action"] == "create" and call["applied"])
    assert set(creates.values()) == {1}
    assert any(name.startswith(COMMITMENTS) for name in creates)
    daemon.stop()
    events = kedge.replay("--verify", "-o", "json").json["seq"]
    kedge("journal", "verify", "--data-dir", kedge.data_dir)
    print(f"{KILLS} kills, {client.acknowledged} acknowledged requests, {len(creates)} creates, {events} events")
