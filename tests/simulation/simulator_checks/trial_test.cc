#include "tests/simulation/simulator/trial.h"

#include <gmock/gmock.h>

#include "reconcilers/core/family.h"
#include "tests/simulation/simulator/accounts.h"

namespace kedge::simulator {
namespace {

TEST(Trial, GivesTheSameJournalWhateverRanBefore) {
  const auto first = simulate({.seed = 1});
  EXPECT_NE(simulate({.seed = 2}).journal, first.journal);
  EXPECT_EQ(simulate({.seed = 1, .keeps_transcript = true}).journal, first.journal);
}

// The shrinker starts from this.
TEST(Trial, IsTheSameWithItsActsAndFaultsSpeltOut) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const auto report = simulate({.seed = seed});
    EXPECT_EQ(simulate({.seed = seed, .acts = report.acts, .faults = report.faults}).journal, report.journal) << seed;
  }
}

TEST(Trial, HasOnlyTheFaultsThatItNames) {
  const auto faults = simulate({.seed = 1}).faults;
  ASSERT_GT(faults.size(), 1);
  EXPECT_THAT(simulate({.seed = 1, .faults = {{faults.front()}}}).faults,
              testing::AllOf(testing::Contains(faults.front()), testing::Each(faults.front())));
  EXPECT_FALSE(simulate({.seed = 1, .faults = std::vector<std::uint64_t>()}).tally.contains("fault"));
}

TEST(Receipts, MissAnApplyOnlyOnceItIsAcknowledged) {
  const Catalog catalog;
  const auto vault = Vault::ephemeral();
  Budgets budgets({});
  Observer nobody;
  Engine before(nullptr, catalog, vault, budgets, nobody);
  const Engine empty(nullptr, catalog, vault, budgets, nobody);
  Problems problems;
  const auto document = parse_object(R"({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})");
  const auto admission = before.submit({.manifests = {check_manifest(*document, "", catalog, problems).value()}}, 1);

  Receipts receipts;
  receipts.await(before.world().state, admission);
  EXPECT_EQ(receipts.check(empty), "");
  receipts.await(before.world().state, admission);
  receipts.acknowledge();
  EXPECT_EQ(receipts.check(before), "");
  EXPECT_THAT(receipts.check(empty), testing::HasSubstr("is lost"));
}

}  // namespace
}  // namespace kedge::simulator
