#include <CLI/CLI.hpp>
#include <iostream>

#include "reconcilers/schema/text.h"
#include "tests/simulation/simulator/campaign.h"

namespace kedge::simulator {
namespace {

constexpr int kMisuse = 2;

void read_seeds(const std::string& text, Campaign& campaign) {
  const auto dots = text.find("..");
  const auto first = dots == std::string::npos ? 1 : parse_integer(text.substr(0, dots));
  const auto last = parse_integer(dots == std::string::npos ? text : text.substr(dots + 2));
  if (!first || !last || *first < 0 || *last < *first)
    throw CLI::ValidationError("--seeds", "give a count such as 500, or a range such as 1001..2000");
  campaign.first_seed = *first;
  campaign.last_seed = *last;
}

int run_command(int argc, char** argv) {
  CLI::App app("Runs kedge against the sandbox, with faults that follow from a seed (docs/guarantees.md).");
  Trial trial;
  Campaign campaign;
  using Numbers = std::vector<std::uint64_t>;
  auto* which = app.add_option_group("Seeds")->require_option(1);
  auto* one = which->add_option("--seed", trial.seed, "Run this seed")->check(CLI::NonNegativeNumber);
  auto* many = which->add_option_function<std::string>(
      "--seeds", [&](const std::string& text) { read_seeds(text, campaign); },
      "Run the seeds A..B, or the first N, and count what they exercise");
  app.add_option("--jobs", campaign.jobs, "How many seeds run at once")->check(CLI::Range(1, 1024))->needs(many);
  app.add_flag("--fail-fast", campaign.stops_at_failure, "Each job stops at its first failure")->needs(many);
  app.add_flag("--transcript", trial.keeps_transcript, "Print all that happens, and do not shrink")->needs(one);
  app.add_flag("!--no-shrink", campaign.shrinks, "Only name the seeds that fail");
  app.add_option("--kinds", trial.kinds, "Draw only these kinds, and what they refer to")->delimiter(',');
  auto* calm = app.add_flag("!--no-faults", campaign.has_faults, "Let nothing go wrong");
  app.add_option_function<Numbers>(
         "--faults", [&](const Numbers& only) { trial.faults = only; }, "Only these faults")
      ->delimiter(',')
      ->needs(one)
      ->excludes(calm);
  auto* idle = app.add_flag_callback("--no-acts", [&] { trial.acts.emplace(); }, "Play no act")->needs(one);
  app.add_option_function<Numbers>(
         "--acts", [&](const Numbers& only) { trial.acts = only; }, "Only these acts")
      ->delimiter(',')
      ->needs(one)
      ->excludes(idle);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kMisuse;
  }
  campaign.kinds = trial.kinds;
  if (!campaign.has_faults) trial.faults.emplace();
  return (*many ? run_campaign(campaign) : run_trial(trial, campaign.shrinks)) ? 0 : 1;
}

}  // namespace
}  // namespace kedge::simulator

int main(int argc, char** argv) {
  try {
    return kedge::simulator::run_command(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "kedge-simulate: " << error.what() << "\n";
    return 1;
  }
}
