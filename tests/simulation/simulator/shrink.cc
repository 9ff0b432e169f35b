#include <fmt/format.h>

#include <algorithm>

#include "tests/simulation/simulator/trial.h"

namespace kedge::simulator {
namespace {

using Numbers = std::optional<std::vector<std::uint64_t>>;

// Tries the trial without runs of one of its lists, from all of it down to single items. Returns whether any went.
bool thin_out(Trial& trial, Numbers Trial::* list, const std::string& invariant) {
  bool has_shrunk = false;
  for (auto length = std::ssize(*(trial.*list)); length > 0; length /= 2) {
    for (std::ptrdiff_t first = 0; first < std::ssize(*(trial.*list));) {
      auto smaller = trial;
      auto& items = *(smaller.*list);
      items.erase(items.begin() + first, items.begin() + std::min(first + length, std::ssize(items)));
      auto report = simulate(smaller);
      if (report.invariant != invariant) {
        first += length;
        continue;
      }
      trial.acts = std::move(report.acts);
      trial.faults = std::move(report.faults);
      has_shrunk = true;
    }
  }
  return has_shrunk;
}

}  // namespace

Trial shrink(Trial trial) {
  const auto report = simulate(trial);
  trial.acts = report.acts;
  trial.faults = report.faults;
  thin_out(trial, &Trial::faults, report.invariant);
  while (thin_out(trial, &Trial::acts, report.invariant) && thin_out(trial, &Trial::faults, report.invariant)) {
  }
  return trial;
}

std::string arguments_for(const Trial& trial) {
  auto text = fmt::format("--seed {}", trial.seed);
  if (!trial.kinds.empty()) text += fmt::format(" --kinds {}", fmt::join(trial.kinds, ","));
  if (trial.acts) text += trial.acts->empty() ? " --no-acts" : fmt::format(" --acts {}", fmt::join(*trial.acts, ","));
  if (trial.faults)
    text += trial.faults->empty() ? " --no-faults" : fmt::format(" --faults {}", fmt::join(*trial.faults, ","));
  return text;
}

}  // namespace kedge::simulator
