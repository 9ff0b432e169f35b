// Retention on a disk so slow that some event always waits for its sync.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/simulation/rig.h"

namespace kedge {
namespace {

class SlowDisk : public Rig {
 public:
  std::int64_t each_sync_ms = 0;

 private:
  std::int64_t sync_ms(const Moment& /*of_commit*/) override { return each_sync_ms; }
};

TEST(Retention, FinishesItsRoundOnABusyDaemon) {
  SlowDisk rig;
  rig.settings.set_resync_ms(200);
  ASSERT_TRUE(rig.restart());
  std::string manifests = "== Secret kept\nstringData: {key: value}\n";
  for (int number = 0; number < 10; ++number) manifests += fmt::format("== PubSubTopic topic-{}\n", number);
  rig.submit({.manifests = short_manifests(manifests, rig.catalog()).value()});
  rig.each_sync_ms = 300;
  rig.run(3'000);

  rig.retain({.age_ms = 1'000}, 1'000);
  rig.run(5'000);
  EXPECT_GT(rig.engine().world().state.head().seq(), rig.engine().synced_seq());
  EXPECT_FALSE(rig.is_retaining());
  EXPECT_GT(checkpoint_of(rig.disk()).seq(), 0);
  EXPECT_EQ(rig.verify(), "");
}

}  // namespace
}  // namespace kedge
