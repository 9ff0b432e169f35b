// Takes each kind through the whole life of a resource, in stories that draw on it alone.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/reconcilers/catalog/evidence.h"
#include "tests/simulation/simulator/trial.h"

namespace kedge::simulator {
namespace {

constexpr std::uint64_t kMostLifeSeeds = 60;

bool has_repairable_field(const Field& field) {
  if (field.immutable || field.create_only || field.write_only || field.output_only || field.is_own) return false;
  return field.fields.empty() ? field.api != nullptr : std::ranges::any_of(field.fields, has_repairable_field);
}

std::set<std::string> writes_in_a_life(const Kind& kind) {
  std::set<std::string> writes = {kind.name() + " CREATE for APPLY"};
  if (kind.api().has_delete_()) writes.insert(kind.name() + " DELETE for DELETION");
  if (!kind.api().update().empty() && has_repairable_field(kind.root()))
    writes.insert({kind.name() + " UPDATE for APPLY", kind.name() + " UPDATE for DRIFT"});
  return writes;
}

class Life : public EachKind {};

// Each story also ends in a time without writes, and holds the cloud against the manifests.
TEST_P(Life, HasACreateAnUpdateARepairAndADelete) {
  if (kind().file().core() || kind().is_grant()) GTEST_SKIP() << "it has transcripts of its own";
  auto missing = writes_in_a_life(kind());
  for (std::uint64_t seed = 1; seed <= kMostLifeSeeds && !missing.empty(); ++seed) {
    const Trial trial{.seed = seed, .faults = std::vector<std::uint64_t>(), .kinds = {GetParam()}};
    const auto report = simulate(trial);
    ASSERT_EQ(report.invariant, "") << report.what << "\nto repeat it: kedge-simulate " << arguments_for(trial);
    std::erase_if(missing, [&](const std::string& write) { return report.writes.contains(write); });
  }
  EXPECT_THAT(missing, testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Builtin, Life, builtin_kind_names(), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace kedge::simulator
