#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace kedge::simulator {

// All that a run depends on. Where a list is given, only what it names may happen.
struct Trial {
  std::uint64_t seed = 0;
  std::optional<std::vector<std::uint64_t>> acts;
  std::optional<std::vector<std::uint64_t>> faults;
  bool keeps_transcript = false;
  std::vector<std::string> kind_files;  // besides the built-in kinds
  std::vector<std::string> kinds;       // If there are any, only these are drawn, and what they refer to.
};

using Tally = std::map<std::string, std::map<std::string, std::uint64_t>>;  // by group and name

struct Report {
  std::string invariant;  // that failed, or ""
  std::string what;
  std::vector<std::uint64_t> acts;  // that were begun
  std::vector<std::uint64_t> faults;
  std::uint64_t objects = 0;
  std::uint64_t events = 0;
  std::string journal;  // a digest of the events and the rows
  Tally tally;
  std::set<std::string> writes;  // that were intended: "PubSubTopic UPDATE for DRIFT"
  std::vector<std::string> transcript;
};

Report simulate(const Trial& trial);

// A zero for all that runs can count.
Tally blank_tally();

// Takes acts and faults away for as long as the same invariant fails.
Trial shrink(Trial trial);

// The arguments of kedge-simulate that repeat it.
std::string arguments_for(const Trial& trial);

}  // namespace kedge::simulator
