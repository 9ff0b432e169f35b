"""An apply so large that it is stored as tables, past the write-ahead log."""

import signal

from manifests import manifest

OBJECTS = 100
NOTE = "x" * 100_000


def test_it_outlives_a_kill_and_is_backed_up_whole(kedge):
    daemon = kedge.serve("--rate-limit", "off", project="demo")
    documents = [manifest("pubsub.cnrm.cloud.google.com/v1beta1", "PubSubTopic", f"topic-{n}") for n in range(OBJECTS)]
    for document in documents:
        document["metadata"]["annotations"] = {"note": NOTE}
    status, answer = daemon.api("POST", "/kedge/v1/apply", {"documents": documents})
    assert (status, len(answer["results"])) == (200, OBJECTS)
    daemon.stop(signal.SIGKILL)
    logged = sum(log.stat().st_size for log in (kedge.data_dir / "journal").glob("*.log"))
    assert logged < OBJECTS * len(NOTE) / 2

    kedge.serve("--rate-limit", "off", project="demo")
    kedge("sync", "--wait")
    notes = [item["metadata"]["annotations"]["note"] for item in kedge("get", "pubsubtopic", "-o", "json").json["items"]]
    assert notes == [NOTE] * OBJECTS
    kedge("journal", "verify", "--data-dir", kedge.data_dir)
    kedge("backup", "--data-dir", kedge.data_dir, kedge.folder / "backup")
    kedge.replay("--verify")
