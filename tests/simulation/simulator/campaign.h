#pragma once

#include <cstdint>

#include "tests/simulation/simulator/trial.h"

// Runs, and what they print on standard output. Each returns whether all was well.
namespace kedge::simulator {

struct Campaign {
  std::uint64_t first_seed = 1;
  std::uint64_t last_seed = 1;
  unsigned jobs = 1;
  bool has_faults = true;
  bool stops_at_failure = false;
  bool shrinks = true;
  std::vector<std::string> kinds;  // If any are named, nothing else has to be exercised.
};

// Fails also if the seeds together left something unexercised, or were too small.
bool run_campaign(const Campaign& campaign);

bool run_trial(const Trial& trial, bool shrinks);

}  // namespace kedge::simulator
