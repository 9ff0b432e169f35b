"""serve --manifests. tests/reconcilers/core/folder_test.cc has the rules of pruning."""

import os
import shutil
import signal

import pytest
import yaml

from manifests import TOPICS, commitment, manifest, retaining, topic
from metrics import sample
from own_kind import ADMIN, WITH_KIND, admin
from programs import environment, run, wait_until


class Estate:
    def __init__(self, kedge, sandbox):
        self.kedge = kedge
        self.sandbox = sandbox
        self.path = kedge.folder / "estate"
        self.daemon = None

    def serve(self, *flags, settle="40ms"):
        config = self.kedge.file({"manifestsSettle": settle, "rateLimit": "off"})
        self.daemon = self.kedge.serve("--config", config, "--manifests", f"{self.path}/", *flags)

    def put(self, name, *documents, below=None):
        file = (below or self.path) / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(yaml.safe_dump_all(documents))
        return file

    def put_topics(self, names):
        for name in names:
            self.put(f"{name}.yaml", topic(name))

    def remove(self, names):
        for name in names:
            (self.path / f"{name}.yaml").unlink()

    def status(self):
        return self.daemon.api("GET", "/kedge/v1/folder")[1]

    def await_fault(self, text):
        wait_until(lambda: any(text in fault for fault in self.status()["faults"]), text)
        assert sample(self.daemon, "kedge_manifests_ok") == 0

    def await_good(self):
        wait_until(lambda: self.status()["state"] == "good", "the folder to be taken")
        assert sample(self.daemon, "kedge_manifests_ok") == 1

    def await_waiting(self, names):
        wait_until(lambda: {entry["name"] for entry in self.status()["waiting"]} == set(names), f"{names} to wait")

    def await_objects(self, names):
        def are_ready():
            return {name: ready["status"] for name, ready in self.daemon.conditions().items()} == wanted

        wanted = dict.fromkeys(names, "True")
        wait_until(are_ready, f"the objects {names}")

    def await_retention(self, name, value):
        def retention():
            return self.sandbox.resources().get(TOPICS + name, {}).get("messageRetentionDuration")

        wait_until(lambda: retention() == value, value)

    def methods(self):
        return [write["method"] for write in self.sandbox.writes()]

    def events(self):
        return self.kedge.replay("-o", "json").json["seq"]

    def git(self, *words):
        who = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        return run(["git", *who, "-C", self.path, *words], environment(self.kedge.folder)).out.strip()

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message", "change")
        return self.git("rev-parse", "HEAD")

    def await_revision(self, revision):
        wait_until(lambda: self.status().get("taken", {}).get("revision") == revision, revision)


@pytest.fixture
def estate(kedge, sandbox):
    return Estate(kedge, sandbox)


def names(count):
    return [f"topic-{number}" for number in range(count)]


def test_a_bad_folder_keeps_the_last_good_set_across_a_restart(kedge, estate):
    good = estate.put("orders.yaml", retaining("orders", 600))
    for stray in [".orders.yaml.swp", "orders.yaml~", "#orders.yaml#", ".#orders.yaml"]:
        (estate.path / stray).write_text("{")
    estate.serve("--prune", "--prune-share", "100%")
    estate.await_objects(["orders"])
    events = estate.events()

    whole = good.read_text()
    good.write_text(whole.replace("messageRetentionDuration", "messageRetentionDurtion"))
    estate.await_fault("orders.yaml:6: PubSubTopic orders: spec.messageRetentionDurtion")
    assert "orders.yaml:6" in kedge("folder", status=1).out
    good.write_text("")
    estate.await_fault("orders.yaml: is empty")
    with open(good, "w") as writing:
        writing.write(whole.partition("spec:")[0])
        writing.flush()
        estate.await_fault("orders.yaml: is still open for writing")
        writing.write("spec: {")
    estate.await_fault("orders.yaml:")
    good.unlink()
    estate.await_fault("holds no manifest")
    os.mkfifo(good)
    estate.await_fault("is not a regular file")
    shutil.rmtree(estate.path)
    estate.await_fault("No such file")
    assert estate.daemon.log.count("orders.yaml:6: PubSubTopic") == 1
    assert estate.events() == events

    estate.daemon.stop(signal.SIGKILL)
    estate.serve("--prune", "--prune-share", "100%")
    estate.await_fault("No such file")
    assert estate.status()["taken"]["objects"] == 1
    estate.put("orders.yaml", retaining("orders", 600))
    estate.await_good()
    assert estate.events() == events + 1  # the start
    assert estate.methods() == ["PUT"]


def test_a_part_that_cannot_be_seen_has_not_left(kedge, estate):
    shared = estate.put("billing.yaml", topic("billing"), below=kedge.folder / "shared").parent
    estate.put_topics(["orders", "refunds"])
    (estate.path / "team").symlink_to(shared)
    (estate.path / "again").symlink_to(".")
    estate.serve("--prune", "--prune-share", "100%")
    estate.await_objects(["billing", "orders", "refunds"])

    moved = shared.rename(kedge.folder / "moved")
    estate.await_fault("team: is a link that cannot be followed: No such file")
    assert "team: is a link" in kedge("validate", "-f", estate.path, status=1).err
    shared.symlink_to(shared)
    estate.await_fault("team: is a link that cannot be followed: Too many levels")
    shared.unlink()
    moved.rename(shared)
    estate.await_good()

    for blank in ["\n", "\ufeff\r\n", "---\n"]:
        (estate.path / "refunds.yaml").write_bytes(blank.encode())
        estate.await_fault("refunds.yaml: is empty")
        estate.put_topics(["refunds"])
        estate.await_good()
    assert estate.methods() == ["PUT"] * 3
    (estate.path / "refunds.yaml").write_text("# none for now\n")
    estate.await_objects(["billing", "orders"])


def test_a_checkout_that_git_has_not_finished(kedge, estate):
    link, estate.path = estate.path, kedge.folder / "team"
    estate.put_topics(["billing"])
    estate.git("init")
    estate.commit()
    estate.path = kedge.folder / "first"
    estate.put("live/orders.yaml", topic("orders"))
    estate.git("init")
    for place in ["live/team", "elsewhere"]:
        estate.git("-c", "protocol.file.allow=always", "submodule", "add", kedge.folder / "team", place)
    estate.commit()
    estate.git("clone", ".", kedge.folder / "second")
    link.symlink_to(kedge.folder / "first/live")
    estate.path = link
    estate.serve("--prune", "--prune-share", "100%")
    estate.await_objects(["billing", "orders"])

    link.unlink()
    link.symlink_to(kedge.folder / "second/live")
    estate.await_fault("live/team: is a submodule that is not checked out")
    estate.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "team")
    estate.await_good()
    manifest_file = (link / "team/billing.yaml").rename(kedge.folder / "billing.yaml")
    estate.await_fault("live/team: is a submodule that is not checked out")
    manifest_file.rename(link / "team/billing.yaml")
    estate.await_good()
    for sign in ["REVERT_HEAD", "CHERRY_PICK_HEAD", "modules/live/team/index.lock"]:
        (kedge.folder / "second/.git" / sign).touch()
        (link / "team/billing.yaml").touch()
        estate.await_fault(sign)
        (kedge.folder / "second/.git" / sign).unlink()
    estate.await_good()
    assert estate.methods() == ["PUT"] * 2


def test_nothing_is_taken_until_the_folder_stands_still_or_sighup_comes(estate):
    estate.put_topics(["orders"])
    estate.serve(settle="1h")
    assert estate.status()["state"] == "reading"
    estate.daemon.process.send_signal(signal.SIGHUP)
    estate.await_objects(["orders"])


def test_a_checkout_is_followed_and_the_journal_has_file_and_revision(kedge, estate):
    estate.put("shop/orders.yaml", retaining("orders", 600))
    estate.git("init", "--initial-branch", "main")
    first = estate.commit()
    estate.put("shop/orders.yaml", retaining("orders", 900))
    second = estate.commit()
    estate.git("pack-refs", "--all")
    estate.serve()
    estate.await_retention("orders", "900s")
    estate.await_revision(second)

    estate.git("checkout", first)
    estate.await_retention("orders", "600s")
    estate.await_revision(first)
    lock = estate.path / ".git/index.lock"
    lock.touch()
    estate.put("shop/orders.yaml", retaining("orders", 700))
    estate.await_fault("index.lock")
    assert estate.methods() == ["PUT", "PATCH"]
    lock.unlink()
    estate.await_retention("orders", "700s")
    journal = kedge("journal", "export", "--data-dir", kedge.data_dir).out
    assert "shop/orders.yaml" in journal and second in journal


def test_links_that_are_swapped(kedge, estate):
    def swap(link, target):
        (link.parent / ".new").symlink_to(target)
        (link.parent / ".new").rename(link)

    # As git-sync has it: the folder is a link to a work tree.
    link, estate.path = estate.path, kedge.folder / "repository"
    estate.put("orders.yaml", retaining("orders", 600))
    estate.git("init", "--initial-branch", "main")
    revision = estate.commit()
    estate.git("worktree", "add", "-b", "synced", kedge.folder / "tree")
    estate.path = link
    swap(link, kedge.folder / "tree")
    estate.serve("--prune")
    estate.await_retention("orders", "600s")
    estate.await_revision(revision)

    # As a ConfigMap's volume has it.
    volume = kedge.folder / "volume"
    for seconds in [700, 800]:
        estate.put(f"..{seconds}/orders.yaml", retaining("orders", seconds), below=volume)
    (volume / "orders.yaml").symlink_to("..data/orders.yaml")
    swap(volume / "..data", "..700")
    swap(link, volume)
    estate.await_retention("orders", "700s")
    swap(volume / "..data", "..800")
    estate.await_retention("orders", "800s")

    estate.put("orders.yaml", retaining("orders", 900), below=kedge.folder / "next")
    link.unlink()
    (kedge.folder / "next").rename(link)
    estate.await_retention("orders", "900s")
    assert estate.methods() == ["PUT", "PATCH", "PATCH", "PATCH"]


def test_without_prune_nothing_is_deleted_and_moves_and_renames_write_nothing(kedge, estate):
    estate.put_topics(["gone", "moved", "old"])
    estate.serve()
    estate.await_objects(["gone", "moved", "old"])
    # The name is not UTF-8.
    (estate.path / "moved.yaml").rename(estate.path / os.fsdecode(b"d\xe9plac\xe9.yaml"))
    estate.put("old.yaml", topic("new", resourceID="old"))
    estate.remove(["gone"])
    estate.await_waiting(["gone"])
    estate.await_objects(["gone", "moved", "new"])
    assert "without --prune" in kedge("prune", "--yes", status=1).err
    assert estate.methods() == ["PUT"] * 3
    kedge.replay("--verify")


def test_a_mass_deletion_waits_though_it_comes_in_steps_with_a_restart(kedge, estate):
    estate.put_topics(names(10))
    estate.serve("--prune")
    estate.await_objects(names(10))
    kedge.apply(topic("by-hand"))
    estate.remove(names(10)[7:])
    estate.await_objects([*names(7), "by-hand"])
    estate.daemon.stop(signal.SIGKILL)
    estate.remove(names(7)[5:])
    estate.put_topics(["added"])
    estate.serve("--prune")
    estate.await_waiting(["topic-5", "topic-6"])
    estate.await_objects([*names(7), "by-hand", "added"])
    assert sample(estate.daemon, "kedge_prunes_held") == 2

    estate.put_topics(["topic-5"])
    estate.await_waiting(["topic-6"])
    assert "topic-6 (was in topic-6.yaml): 5 of 10 objects" in kedge("prune", status=1).err
    assert estate.methods().count("DELETE") == 3
    assert kedge("prune", "--yes", "--wait").out.startswith("PubSubTopic topic-6 deleting\n")
    assert set(estate.sandbox.resources()) == {TOPICS + name for name in [*names(6), "by-hand", "added"]}
    assert sample(estate.daemon, "kedge_prunes_held") == 0
    kedge.replay("--verify")


def test_a_purchase_waits_for_each_form_of_consent(kedge, estate):
    bought = ["annotated", "deleted", "in-folder", "pruned"]
    estate.put_topics(["orders"])
    for name in bought:
        document = commitment(name)
        document["spec"]["resourceID"] = name
        estate.put(f"{name}.yaml", document)
    estate.serve("--prune", "--prune-share", "100%")
    estate.await_objects(["orders", *bought])
    annotated = yaml.safe_load((estate.path / "annotated.yaml").read_text())
    estate.remove(["annotated", "deleted", "pruned"])
    estate.await_waiting(["annotated", "deleted", "pruned"])
    assert "it is a purchase" in kedge("folder").out

    annotated["metadata"]["annotations"] = {"kedge/allow-destroy": "spec"}
    kedge("apply", "-f", kedge.file(annotated))
    estate.await_waiting(["deleted", "pruned"])
    for name in ["deleted", "in-folder"]:
        kedge("delete", annotated["kind"], name, "--yes", "--abandon")
    estate.await_waiting(["pruned"])
    assert kedge("prune", "--yes").out.endswith(" pruned deleting\n")
    estate.put_topics(["later"])
    wait_until(lambda: "later" in estate.daemon.conditions(), "the next change")
    assert "in-folder" not in estate.daemon.conditions()
    assert [entry["name"] for entry in estate.status()["deleted"]] == ["in-folder"]
    assert estate.methods().count("POST") == len(bought)

    estate.daemon.stop()
    estate.path = estate.path.rename(kedge.folder / "moved")
    estate.serve()
    estate.await_good()
    assert "in-folder" not in estate.daemon.conditions()
    assert [entry["name"] for entry in estate.status()["deleted"]] == ["in-folder"]


def test_what_is_left_out_is_never_pruned(kedge, estate):
    estate.put_topics(["orders", "edited", "old"])
    estate.serve("--prune", "--prune-share", "100%", "--skip-unsupported")
    estate.await_objects(["orders", "edited", "old"])
    cache = manifest("redis.cnrm.cloud.google.com/v1beta1", "RedisCluster", "cache")
    estate.put("cache.yaml", cache)
    leaving = topic("edited")
    leaving["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    estate.put("edited.yaml", leaving)
    estate.put("old.yaml", manifest("pubsub.gcp.upbound.io/v1beta1", "Topic", "new"), topic("added"))
    estate.await_waiting(["old"])
    estate.await_objects(["orders", "edited", "old", "added"])
    assert "cache.yaml:2: RedisCluster cache: kedge does not have this kind" in kedge("folder").out
    assert len(estate.status()["leftOut"]) == 3
    assert estate.daemon.log.count("RedisCluster cache") == 1
    assert "DELETE" not in estate.methods()
    kedge("prune", "--yes", "--wait")
    assert set(estate.sandbox.resources()) == {TOPICS + name for name in ["orders", "edited", "added"]}

    estate.daemon.stop()
    estate.serve("--prune")
    estate.await_fault("cache.yaml:2")


@pytest.mark.parametrize("sandbox_flags", [WITH_KIND])
def test_what_was_left_out_is_not_written_by_itself_once_kedge_has_its_kind(kedge, estate):
    estate.put("all.yaml", topic("orders"), admin(note="hello"))
    estate.serve("--skip-unsupported")
    estate.await_objects(["orders"])
    estate.daemon.stop()

    estate.serve("--skip-unsupported", *WITH_KIND)
    wait_until(lambda: "admin" in estate.daemon.conditions(), "the folder to be taken")
    estate.daemon.await_reason("admin", "Paused")
    assert "used to leave out" in kedge("pauses").out
    assert ADMIN not in estate.sandbox.resources()
    kedge("resume")
    estate.await_objects(["orders", "admin"])

    estate.put("more.yaml", topic("added"))
    estate.await_objects(["orders", "admin", "added"])


def test_a_change_by_hand_is_put_back(kedge, estate):
    estate.put("orders.yaml", retaining("orders", 600))
    estate.serve()
    estate.await_objects(["orders"])
    kedge("apply", "-f", kedge.file(retaining("orders", 900)))
    wait_until(lambda: "600s" in kedge("get", "pubsubtopic", "orders", "-o", "json").out, "the manifest to return")
    estate.await_retention("orders", "600s")
    kedge("delete", "pubsubtopic", "orders")
    wait_until(lambda: estate.methods()[-2:] == ["DELETE", "PUT"], "the topic to return")


def test_the_routes_without_a_folder_and_with_a_bad_body(kedge, estate):
    daemon = kedge.serve()
    assert "follows no folder" in kedge("folder", status=1).err
    daemon.stop()
    estate.serve("--prune")
    for body in [{}, {"objects": "all"}, {"objects": [{"kind": "Nothing", "name": "x"}]}]:
        assert estate.daemon.api("POST", "/kedge/v1/prune", body)[0] == 400
    consent = {"objects": [{"kind": "PubSubTopic", "name": "orders"}]}
    assert estate.daemon.api("POST", "/kedge/v1/prune", consent)[0] == 409
