"""`kedge get`."""

import yaml

from manifests import names_in, subscription, topic
from programs import EXAMPLES


def test_choosing_objects(kedge, daemon):
    kedge.apply(
        topic("orders", labels={"team": "shop", "env": "prod"}),
        topic("drafts", labels={"team": "shop", "env": "dev"}),
        subscription("billing", "orders"),
        topic("clicks", namespace="data", labels={"team": "data"}),
    )
    for words, names in {
        "": ["billing", "drafts", "orders"],
        "pubsubtopics": ["drafts", "orders"],
        "PubSubSubscription": ["billing"],
        "-n data": ["clicks"],
        "pubsubtopic -A": ["clicks", "drafts", "orders"],
        "-l team=shop,env!=dev": ["orders"],
        "-A -l team": ["clicks", "drafts", "orders"],
        "-n empty": [],
    }.items():
        listing = kedge("get", *words.split(), "-o", "json").json
        assert (listing["kind"], names_in(listing)) == ("List", names), words


def test_formats(kedge, daemon):
    kedge.apply(topic("orders"))
    head, row = [line.split() for line in kedge("get").out.splitlines()]
    assert head == ["KIND", "NAME", "READY", "STATUS", "AGE"]
    assert row[:4] == ["PubSubTopic", "orders", "True", "UpToDate"]

    head, row = kedge("get", "-A", "-o", "wide").out.splitlines()
    assert (head.split()[0], head.split()[-1]) == ("NAMESPACE", "MESSAGE")
    assert row.endswith(daemon.conditions()["orders"]["message"])

    one = kedge("get", "pubsubtopic", "orders", "-o", "json").json
    assert one["status"]["observedGeneration"] == one["metadata"]["generation"] == 1
    assert yaml.safe_load(kedge("get", "pubsubtopic", "orders", "-o", "yaml").out) == one


def test_errors(kedge, daemon):
    assert "PubSubTopic absent not found" in kedge("get", "pubsubtopic", "absent", status=1).err
    assert "PubSubTopic" in kedge("get", "pubsubtopik", status=1).err
    assert "label selector" in kedge("get", "-l", "team in shop", status=1).err


def test_its_output_applied_back_changes_nothing(kedge, daemon, sandbox):
    kedge("apply", "-f", EXAMPLES / "pubsub.yaml", EXAMPLES / "reservation.yaml", "--wait")
    writes = sandbox.writes()
    for form in ["yaml", "json"]:
        dump = kedge("get", "-A", "-o", form).out
        results = kedge("apply", "-f", "-", "--wait", stdin=dump).out.splitlines()
        assert [line.split()[-1] for line in results] == ["unchanged"] * 6
    assert sandbox.writes() == writes
