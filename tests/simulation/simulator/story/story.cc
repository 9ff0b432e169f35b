#include <algorithm>

#include "tests/simulation/simulator/stage.h"
#include "tests/simulation/simulator/story/acts.h"
#include "tests/simulation/simulator/story/ending.h"
#include "tests/simulation/simulator/story/teams_story.h"

namespace kedge::simulator {
namespace {

constexpr std::size_t kOpeningActs = 7;  // These only apply.

// These have a story of their own.
bool is_of_teams(std::string_view kind) { return kind == "PostgresServer" || kind == "PostgresTeam"; }

// Most are short, so that many seeds fit in an hour.
std::size_t draw_length(std::uint64_t seed) {
  constexpr std::size_t kLongStory = 60;
  StoryDice dice(seed, kLongStory);  // No act has that number.
  return dice.chance(10) ? kLongStory : 12 + dice.below(11);
}

class DrawnStory : public Story {
 public:
  DrawnStory(std::uint64_t seed, const std::vector<std::string>& kinds, Stage& stage) : seed_(seed), cast_{stage} {
    for (const auto& file : stage.catalog().user_kinds()) cast_.catalog.add(file).value();
    for (const auto& name : kinds.empty() ? cast_.catalog.names() : kinds) {
      if (!cast_.kinds.emplace_back(cast_.catalog.find(name))) throw std::runtime_error("there is no kind " + name);
    }
    std::erase_if(cast_.kinds, [](const Kind* kind) { return is_of_teams(kind->name()); });
    // So that a few hundred seeds in a row leave no kind out.
    std::ranges::rotate(cast_.kinds, cast_.kinds.begin() + static_cast<std::ptrdiff_t>(seed % cast_.kinds.size()));
    stage.cloud().watch([this](const sandbox::Change& change) { watch_.changed(change); });
    for (const auto acts : {acts_through_kedge(), acts_by_hand()}) {
      for (const auto& act : acts) repertoire_.insert(repertoire_.end(), act.weight, &act);
    }
  }

  std::size_t acts() const override { return draw_length(seed_); }

  void play(std::size_t number) override {
    StoryDice dice(seed_, number);
    cast_.catch_up();
    for (int tries = 0; tries < 3; ++tries) {
      const auto& act = number < kOpeningActs ? acts_through_kedge().front() : *dice.pick(repertoire_);
      if (!act.play(cast_, dice)) continue;
      cast_.stage.count("act", act.name);
      break;
    }
    leave_gap(cast_, dice);
  }

  void after_call(const HttpRequest& request, const sandbox::Reply& reply) override { watch_.answered(request, reply); }
  void conclude() override { end_story(cast_, watch_); }

  std::size_t objects() const override { return cast_.things.size(); }
  const std::vector<std::string>& secrets() const override { return cast_.secret_values; }

 private:
  std::uint64_t seed_;
  Cast cast_;
  CloudWatch watch_{cast_};
  std::vector<const Act*> repertoire_;
};

// The acts of one story and then those of another, on one daemon.
class Sequel : public Story {
 public:
  Sequel(std::unique_ptr<Story> first, std::unique_ptr<Story> second)
      : first_(std::move(first)), second_(std::move(second)), secrets_(second_->secrets()) {}

  std::size_t acts() const override { return first_->acts() + second_->acts(); }
  void play(std::size_t act) override {
    act < first_->acts() ? first_->play(act) : second_->play(act - first_->acts());
  }
  void after_call(const HttpRequest& request, const sandbox::Reply& reply) override {
    first_->after_call(request, reply);
  }

  void conclude() override {
    first_->conclude();
    second_->conclude();
  }

  std::size_t objects() const override { return first_->objects() + second_->objects(); }

  // The list only grows at its end, and the second story has all its secrets from the start.
  const std::vector<std::string>& secrets() const override {
    secrets_.resize(second_->secrets().size());
    secrets_.insert(secrets_.end(), first_->secrets().begin(), first_->secrets().end());
    return secrets_;
  }

 private:
  std::unique_ptr<Story> first_;
  std::unique_ptr<Story> second_;
  mutable std::vector<std::string> secrets_;
};

}  // namespace

std::unique_ptr<Story> make_story(std::uint64_t seed, const std::vector<std::string>& kinds, Stage& stage) {
  constexpr std::uint64_t kSeedsForOneWithTeams = 8;
  if (!kinds.empty() && std::ranges::all_of(kinds, is_of_teams)) return make_teams_story(seed, stage);
  auto drawn = std::make_unique<DrawnStory>(seed, kinds, stage);
  if (kinds.empty() ? seed % kSeedsForOneWithTeams != 0 : std::ranges::none_of(kinds, is_of_teams)) return drawn;
  return std::make_unique<Sequel>(std::move(drawn), make_teams_story(seed, stage));
}

std::vector<std::pair<std::string, std::string>> story_counts(const Catalog& catalog) {
  auto counts = teams_story_counts();
  for (const auto& name : catalog.names()) {
    if (catalog.find(name)) counts.emplace_back("kind", name);
  }
  for (const auto acts : {acts_through_kedge(), acts_by_hand()}) {
    for (const auto& act : acts) counts.emplace_back("act", act.name);
  }
  using namespace invariant;
  for (const auto name : {kCreatedOnce, kBoughtOnce, kDeletedForCause, kDestroyedWithConsent, kStoppedWithConsent,
                          kWrittenAsAsked, kFieldsSurvive, kGrantsSurvive, kConverges, kCleared, kRestarted,
                          kWaitsForCause, kDeletedIsGone, kAbandonedStays, kRests})
    counts.emplace_back("invariant", name);
  return counts;
}

}  // namespace kedge::simulator
