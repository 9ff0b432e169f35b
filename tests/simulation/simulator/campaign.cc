#include "tests/simulation/simulator/campaign.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/json/value_from.hpp>
#include <chrono>
#include <cstdio>
#include <system_error>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/text.h"

namespace kedge::simulator {
namespace {

// Of real time. It ends a loop that never comes back to the machine.
constexpr unsigned kLongestSeedSeconds = 300;
constexpr std::string_view kDied = "the simulator's process died";

struct Measure {
  const char* name;
  std::uint64_t least_median;
};
constexpr std::array<Measure, 3> kMeasures = {{{"objects", 10}, {"events", 300}, {"faults", 5}}};

using Results = std::map<std::uint64_t, json::object>;  // by seed

Trial trial_of(const Campaign& campaign, std::uint64_t seed) {
  Trial trial{.seed = seed, .kinds = campaign.kinds};
  if (!campaign.has_faults) trial.faults.emplace();
  return trial;
}

// A seed's first line stands if the process dies before its second.
void work(const Campaign& campaign, std::uint64_t first_seed, std::FILE* out) {
  for (auto seed = first_seed; seed <= campaign.last_seed; seed += campaign.jobs) {
    fmt::print(out, "{}\n", to_text(json::object{{"seed", seed}, {"invariant", kDied}}));
    std::fflush(out);
    alarm(kLongestSeedSeconds);
    const auto report = simulate(trial_of(campaign, seed));
    fmt::print(out, "{}\n",
               to_text(json::object{{"seed", seed},
                                    {"invariant", report.invariant},
                                    {"what", printable(report.what)},
                                    {"objects", report.objects},
                                    {"events", report.events},
                                    {"faults", report.faults.size()},
                                    {"tally", json::value_from(report.tally)}}));
    if (!report.invariant.empty() && campaign.stops_at_failure) break;
  }
  std::fflush(out);
}

// Returns the last seed that the worker began.
std::uint64_t take_results(std::FILE* file, Results& results, Tally& tally) {
  if (std::fseek(file, 0, SEEK_SET) != 0) throw std::system_error(errno, std::generic_category(), "cannot read a job");
  std::uint64_t seed = 0;
  char* line = nullptr;
  for (std::size_t room = 0; getline(&line, &room, file) > 0;) {
    auto result = parse_object(line).value();
    for (const auto& [group, counts] : object_of(find(result, "tally"))) {
      for (const auto& [name, count] : counts.as_object()) tally[group][name] += count.to_number<std::uint64_t>();
    }
    result.erase("tally");
    seed = result.at("seed").to_number<std::uint64_t>();
    results[seed] = std::move(result);
  }
  std::free(line);
  std::fclose(file);
  return seed;
}

// In processes, since libsodium's randomness and the daemon's log belong to the whole of one.
Results run_seeds(const Campaign& campaign, Tally& tally) {
  std::map<pid_t, std::FILE*> workers;
  const auto start = [&](std::uint64_t first_seed) {
    auto* file = std::tmpfile();
    const auto pid = file ? fork() : -1;
    if (pid < 0) throw std::system_error(errno, std::generic_category(), "cannot start a job");
    if (pid == 0) {
      work(campaign, first_seed, file);
      _exit(0);
    }
    workers.emplace(pid, file);
  };
  for (unsigned job = 0; job < campaign.jobs; ++job) start(campaign.first_seed + job);
  Results results;
  while (!workers.empty()) {
    int status = 0;
    const auto pid = wait(&status);
    const auto last_seed = take_results(workers.at(pid), results, tally);
    workers.erase(pid);
    if (status != 0 && !campaign.stops_at_failure) start(last_seed + campaign.jobs);
  }
  return results;
}

// Returns what falls short.
std::vector<std::string> print_coverage(const Tally& tally, const Results& results) {
  std::vector<std::string> gaps;
  for (const auto& [group, counts] : tally) {
    fmt::print("{}s\n", group);
    for (const auto& [name, count] : counts) {
      fmt::print("{:12}  {}\n", count, name);
      if (count == 0) gaps.push_back(fmt::format("no seed exercised the {} \"{}\"", group, name));
    }
  }
  fmt::print("medians\n");
  for (const auto& [name, least] : kMeasures) {
    std::vector<std::uint64_t> values;
    for (const auto& [seed, result] : results)
      values.push_back(result.contains(name) ? result.at(name).to_number<std::uint64_t>() : 0);
    std::ranges::sort(values);
    const auto median = values[(values.size() - 1) / 2];
    fmt::print("{:12}  {}\n", median, name);
    if (median < least) gaps.push_back(fmt::format("the median of {} is below {}", name, least));
  }
  return gaps;
}

void print_transcript(Trial trial) {
  trial.keeps_transcript = true;
  for (const auto& line : simulate(trial).transcript) fmt::print("{}\n", line);
}

void print_shrunken(const Trial& trial) {
  std::fflush(stdout);
  const auto small = shrink(trial);
  fmt::print("\nseed {}, shrunk to {} acts and {} faults:\n", small.seed, small.acts->size(), small.faults->size());
  print_transcript(small);
  fmt::print("{}\nto repeat it: kedge-simulate {} --transcript\n", simulate(small).what, arguments_for(small));
}

}  // namespace

bool run_campaign(const Campaign& campaign) {
  const auto began = std::chrono::steady_clock::now();
  auto tally = blank_tally();
  const auto results = run_seeds(campaign, tally);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  const auto gaps = campaign.kinds.empty() ? print_coverage(tally, results) : std::vector<std::string>();

  std::size_t failed = 0;
  std::map<std::string, std::uint64_t> first_seeds;  // by invariant
  for (const auto& [seed, result] : results) {
    const auto invariant = text_at(result, "invariant");
    if (invariant.empty()) continue;
    ++failed;
    fmt::print("seed {} failed: {}: {}\n", seed, invariant, text_at(result, "what"));
    if (invariant != kDied && campaign.shrinks) first_seeds.emplace(invariant, seed);
  }
  for (const auto& [invariant, seed] : first_seeds) print_shrunken(trial_of(campaign, seed));
  // A seed that fails ends early, so the counts say little then.
  if (failed == 0) {
    for (const auto& gap : gaps) fmt::print("too little: {}\n", gap);
  }
  fmt::print("{} seeds in {:.1f} s: {} failed\n", results.size(), took.count(), failed);
  return failed == 0 && gaps.empty();
}

bool run_trial(const Trial& trial, bool shrinks) {
  const auto report = simulate(trial);
  for (const auto& line : report.transcript) fmt::print("{}\n", line);
  fmt::print("{} objects, {} events, {} faults; journal {}\n", report.objects, report.events, report.faults.size(),
             report.journal);
  if (report.invariant.empty()) {
    fmt::print("seed {} passed\n", trial.seed);
    return true;
  }
  fmt::print("seed {} failed: {}: {}\n", trial.seed, report.invariant, report.what);
  if (shrinks && !trial.keeps_transcript) print_shrunken(trial);
  return false;
}

}  // namespace kedge::simulator
