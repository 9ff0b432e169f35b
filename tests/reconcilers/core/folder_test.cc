#include "reconcilers/core/folder.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reconcilers/core/family.h"
#include "reconcilers/core/fold.h"
#include "reconcilers/schema/document.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

std::string object(std::string_view service, std::string_view kind, std::string_view metadata, std::string_view spec) {
  return fmt::format("apiVersion: {}.cnrm.cloud.google.com/v1beta1\nkind: {}\nmetadata: {{name: {}}}\nspec: {{{}}}\n",
                     service, kind, metadata, spec);
}
std::string topic(std::string_view metadata, std::string_view spec = "") {
  return object("pubsub", "PubSubTopic", metadata, spec);
}
std::string subscription(std::string_view name, std::string_view on) {
  return object("pubsub", "PubSubSubscription", name, fmt::format("topicRef: {{name: {}}}", on));
}
std::string bucket(std::string_view metadata) { return object("storage", "StorageBucket", metadata, ""); }

class Folder : public testing::Test {
 protected:
  Folder() { settings.set_project("demo-project"); }

  static std::string seal(std::optional<std::string_view> value) { return to_hex(digest(value.value_or(""))); }

  Manifest manifest_of(const std::string& text) const {
    Problems problems;
    return check_manifest(read_manifests(text, "x.yaml").value().front().value, "default", catalog, problems).value();
  }

  void submit(Submission submission) {
    auto admission = admit(world, std::move(submission), seal, now_ms);
    ASSERT_FALSE(admission.is_refused());
    state.put_bodies(std::move(admission.bodies));
    while (!admission.events.empty()) {
      auto event = admission.events.take_first();
      stamp(event, state, now_ms);
      fold(state, event);
    }
  }

  FolderChanges look() {
    std::vector<FolderEntry> entries;
    entries.reserve(files.size());
    for (const auto& [file, text] : files)
      entries.push_back({manifest_of(text), file, body_hash_of(manifest_of(text), seal)});
    pb::Source origin;
    origin.set_folder(folder);
    return changes_for(world, origin, std::move(entries), left_out, memory, seal, ++now_ms);
  }

  // As the daemon does it. Gives the names of what is deleted.
  std::vector<std::string> round(const std::set<std::string>& consented = {}) {
    const auto changes = look();
    EXPECT_THAT(changes.refusal, IsEmpty());
    submit(changes.submission);
    auto pruning = decide_pruning(world, changes, rules, consented, memory, now_ms);
    memory = std::move(pruning.memory);
    Submission deletion;
    std::vector<std::string> names;
    names.reserve(pruning.deletions.size());
    for (const auto& key : pruning.deletions) names.push_back(deletion.deletions.emplace_back(Key::parse(key)).name);
    submit(std::move(deletion));
    return names;
  }

  void add_topics(int from, int to) {
    for (int i = from; i < to; ++i) files[std::to_string(i)] = topic(fmt::format("topic-{}", i));
  }
  void remove_topics(int from, int to) {
    for (int i = from; i < to; ++i) files.erase(std::to_string(i));
  }
  std::string why(const std::string& key) const { return memory.leftovers.at(key).why; }

  Catalog catalog;
  State state;
  pb::Settings settings;
  World world{state, catalog, settings};
  std::string folder = "/estate";
  std::map<std::string, std::string> files;
  std::set<std::string> left_out;
  PruneRules rules{.enabled = true};
  FolderMemory memory;
  std::int64_t now_ms = 1'000;
};

TEST_F(Folder, TheSameManifestsCostNoEventThoughTheyAreNotReadyOrInAnotherOrder) {
  files["a"] = topic("orders, labels: {a: b, c: d}");
  files["b"] = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: swordfish}}";
  round();
  files["a"] = topic("orders, labels: {c: d, a: b}");
  round();
  EXPECT_EQ(state.head().seq(), 2);
}

TEST_F(Folder, AFileThatMovesDeletesNothingAndIsNoted) {
  files = {{"a", topic("orders")}};
  round();
  files = {{"b", topic("orders")}};
  EXPECT_THAT(round(), IsEmpty());
  EXPECT_EQ(state.object("PubSubTopic/default/orders")->source().file(), "b");
}

TEST_F(Folder, ARenamedObjectHandsOverWhileAnotherIsPruned) {
  files = {{"a", topic("old")}, {"b", topic("other")}};
  round();
  files = {{"a", topic("new", "resourceID: old")}};
  EXPECT_THAT(round(), ElementsAre("other"));
  EXPECT_FALSE(state.object("PubSubTopic/default/old"));
}

TEST_F(Folder, AMoveThatLeavesAReferenceBehindIsRefused) {
  const auto user = [](std::string_view metadata, std::string_view instance) {
    return object("sql", "SQLUser", metadata, fmt::format("instanceRef: {{{}}}", instance));
  };
  files = {{"a", object("sql", "SQLInstance", "db", "region: us-central1, settings: {tier: db-g1-small}")},
           {"b", user("shop", "name: db")}};
  round();
  files["b"] = user("shop, namespace: team", "name: db");
  const auto refusal = look().refusal;
  ASSERT_THAT(refusal, SizeIs(2));
  EXPECT_THAT(refusal.front().problems.all().back().message, HasSubstr("whether this replaces SQLUser shop"));
  files["b"] = user("shop, namespace: team", "name: db, namespace: default");
  EXPECT_THAT(round(), IsEmpty());
  EXPECT_FALSE(state.object("SQLUser/default/shop"));

  // Nothing of its like leaves with this one.
  files["c"] = user("early", "name: later");
  round();
}

TEST_F(Folder, AGrantThatLeavesItsTargetBehindIsRefused) {
  const auto grant = [](std::string_view metadata) {
    return object("iam", "IAMPolicyMember", metadata,
                  "member: 'user:ann@example.com', role: roles/pubsub.viewer, "
                  "resourceRef: {kind: PubSubTopic, name: orders}");
  };
  files = {{"a", topic("orders")}, {"b", grant("reader")}};
  round();
  files["b"] = grant("reader, namespace: team");
  EXPECT_THAT(look().refusal, SizeIs(2));
  files["a"] = topic("orders, namespace: team");
  EXPECT_THAT(round(), ElementsAre("reader"));
}

TEST_F(Folder, OnlyWhatCameFromThisFolderIsPruned) {
  submit({.manifests = {manifest_of(topic("by-hand"))}});
  files = {{"a", topic("first")}};
  round();
  folder = "/other";
  files = {{"a", topic("second")}};
  EXPECT_THAT(round(), IsEmpty());
  EXPECT_THAT(memory.leftovers, IsEmpty());
}

TEST_F(Folder, NothingGoesWithoutPruneOrWhileObserving) {
  add_topics(0, 10);
  round();
  remove_topics(0, 1);
  rules.enabled = false;
  EXPECT_THAT(round({"PubSubTopic/default/topic-0"}), IsEmpty());
  rules.enabled = true;
  settings.set_mode("observe");
  EXPECT_THAT(round(), IsEmpty());
  settings.clear_mode();
  EXPECT_THAT(round(), ElementsAre("topic-0"));
}

TEST_F(Folder, SmallStepsAddUpForADay) {
  add_topics(0, 10);
  round();
  for (int i = 0; i < 3; ++i) {
    remove_topics(i, i + 1);
    EXPECT_THAT(round(), SizeIs(1));
  }
  remove_topics(3, 4);
  EXPECT_THAT(round(), IsEmpty());
  add_topics(3, 4);
  round();
  now_ms += kPruneWindowMs;
  remove_topics(3, 4);
  EXPECT_THAT(round(), ElementsAre("topic-3"));
}

TEST_F(Folder, NeitherTimeNorNewObjectsAreConsent) {
  add_topics(0, 4);
  round();
  remove_topics(0, 4);
  add_topics(4, 40);
  EXPECT_THAT(round(), IsEmpty());
  now_ms += 2 * kPruneWindowMs;
  EXPECT_THAT(round(), IsEmpty());
  EXPECT_THAT(round({"PubSubTopic/default/topic-1", "PubSubTopic/default/topic-9"}), ElementsAre("topic-1"));
}

TEST_F(Folder, AShareOfNothingHoldsEvenOne) {
  rules.percent = 0;
  add_topics(0, 10);
  round();
  remove_topics(0, 1);
  EXPECT_THAT(round(), IsEmpty());
}

TEST_F(Folder, DataNeedsConsentToAllOfIt) {
  rules.percent = 100;
  files = {{"a", bucket("plain")},
           {"b", bucket("allowed, annotations: {kedge/allow-destroy: spec}")},
           {"c", bucket("partly, annotations: {kedge/allow-destroy: spec.lifecycleRule}")},
           {"d", bucket("left, annotations: {cnrm.cloud.google.com/deletion-policy: abandon}")}};
  round();
  files.clear();
  EXPECT_THAT(round(), ElementsAre("allowed", "left"));
  EXPECT_EQ(why("StorageBucket/default/partly"), "it holds data");

  // An apply by hand with no consent in it means to keep the object.
  submit({.manifests = {manifest_of(bucket("partly"))}});
  submit({.manifests = {manifest_of(bucket("plain, annotations: {kedge/allow-destroy: spec}"))}});
  EXPECT_THAT(round(), ElementsAre("plain"));
  EXPECT_THAT(memory.leftovers, IsEmpty());
}

TEST_F(Folder, DataThatWaitsKeepsItsGrantsAndHoldsNothingElse) {
  add_topics(0, 5);
  files["bucket"] = bucket("photos");
  files["grant"] = object("iam", "IAMPolicyMember", "reader",
                          "member: 'user:ann@example.com', role: roles/storage.objectViewer, "
                          "resourceRef: {kind: StorageBucket, name: photos}");
  round();
  files.erase("bucket");
  files.erase("grant");
  EXPECT_THAT(round(), IsEmpty());
  EXPECT_EQ(why("IAMPolicyMember/default/reader"), "it goes with StorageBucket photos");
  remove_topics(0, 1);
  EXPECT_THAT(round(), ElementsAre("topic-0"));
}

TEST_F(Folder, WhatIsStillReferredToWaits) {
  rules.percent = 100;
  files = {{"a", topic("orders")}, {"b", subscription("billing", "orders")}};
  round();
  files.erase("a");
  EXPECT_THAT(round(), IsEmpty());
  EXPECT_THAT(why("PubSubTopic/default/orders"), HasSubstr("billing still refers to it"));
  files.clear();
  EXPECT_THAT(round(), ElementsAre("billing", "orders"));
}

TEST_F(Folder, ANamespaceWithObjectsStaysEvenWithConsent) {
  files = {{"a", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"}, {"b", topic("orders, namespace: shop")}};
  round();
  files.erase("a");
  EXPECT_THAT(round({"Namespace//shop"}), IsEmpty());
  EXPECT_THAT(why("Namespace//shop"), HasSubstr("is still in it"));
}

TEST_F(Folder, APausedObjectIsNotPruned) {
  files = {{"a", topic("orders, annotations: {kedge/mode: paused}")}};
  round();
  files.clear();
  EXPECT_THAT(round(), IsEmpty());
  EXPECT_EQ(why("PubSubTopic/default/orders"), "it is paused");
}

TEST_F(Folder, WhatIsLeftOutIsNeverPrunedAndTheRestOnlyWithConsent) {
  rules.percent = 100;
  add_topics(0, 4);
  round();
  remove_topics(0, 3);
  left_out = {"PubSubTopic/default/topic-0", "StorageBucket/default/photos"};
  memory.deleted["StorageBucket/default/photos"] = "";
  EXPECT_THAT(round(), IsEmpty());
  EXPECT_THAT(memory.leftovers, SizeIs(2));
  EXPECT_THAT(round({"PubSubTopic/default/topic-0", "PubSubTopic/default/topic-1"}), ElementsAre("topic-1"));
  EXPECT_THAT(memory.deleted, SizeIs(1));
  left_out.clear();
  EXPECT_THAT(round(), ElementsAre("topic-0", "topic-2"));
}

TEST_F(Folder, AnObjectThatIsBeingDeletedHoldsUpNoOther) {
  files = {{"a", topic("orders")}};
  round();
  submit({.deletions = {Key::parse("PubSubTopic/default/orders")}});
  files = {{"a", topic("orders, labels: {a: b}")}, {"b", topic("other")}};
  round();
  EXPECT_TRUE(state.object("PubSubTopic/default/other"));
}

TEST_F(Folder, DataThatAPersonDeletedReturnsOnlyWithANewRecreate) {
  const std::string key = "StorageBucket/default/photos";
  memory.deleted[key] = "monday";
  files = {{"a", bucket("photos, annotations: {kedge/recreate: monday}")}};
  round();
  EXPECT_FALSE(state.object(key));
  files = {{"a", bucket("photos, annotations: {kedge/recreate: friday}")}};
  round();
  EXPECT_TRUE(state.object(key));
  EXPECT_THAT(memory.deleted, IsEmpty());
}

}  // namespace
}  // namespace kedge
