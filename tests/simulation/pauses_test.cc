// What a transcript cannot time: a pause that comes between an intent and its call.
#include <gtest/gtest.h>

#include "tests/simulation/rig.h"

namespace kedge {
namespace {

constexpr const char* kTopicAndGrant = R"(== PubSubTopic orders
== IAMPolicyMember ann
spec: {resourceRef: {kind: PubSubTopic, name: orders}, role: roles/pubsub.viewer, member: "user:ann@example.com"})";

std::ptrdiff_t writes_made(const Rig& rig) { return std::ranges::count_if(rig.exchanges, &Rig::Exchange::is_write); }

TEST(Pause, HoldsAnIntentThatIsSyncedButNotSent) {
  const std::array keys = {"PubSubTopic/default/orders", "IAMPolicyMember/default/ann"};
  for (std::ptrdiff_t before = 0; before < std::ssize(keys); ++before) {
    Rig rig;
    pb::Pause pause;
    pause.set_object(keys.at(before));
    bool is_paused = false;
    rig.crash_if = [&](const Rig::Exchange* /*exchange*/) {
      const auto intents =
          std::ranges::count_if(rig.events(), [](const auto& it) { return it.decided().has_intent(); });
      if (intents > before && !std::exchange(is_paused, true)) rig.engine().pause(pause, rig.now_ms());
      return false;
    };
    rig.submit({.manifests = short_manifests(kTopicAndGrant, rig.catalog()).value()});
    rig.run(3'600'000);
    ASSERT_TRUE(is_paused);
    EXPECT_EQ(writes_made(rig), before);

    rig.engine().unpause(pause, "tester", rig.now_ms());
    rig.run(60'000);
    EXPECT_EQ(writes_made(rig), 2);
    EXPECT_EQ(rig.verify(), "");
  }
}

}  // namespace
}  // namespace kedge
