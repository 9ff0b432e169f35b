#include "tests/simulation/simulator/logbook.h"

#include <fmt/format.h>

#include <algorithm>

namespace kedge::simulator {
namespace {

// Short enough for a command line.
std::uint64_t number_of(const Lot& occasion) { return occasion.key() % 1'000'000'000; }

}  // namespace

void Logbook::note(std::string_view line) {
  if (!keeps_transcript()) return;
  const auto time_ms = elapsed_ms();
  report_.transcript.push_back(fmt::format("{:6}.{:03}  {}", time_ms / 1000, time_ms % 1000, line));
}

void Logbook::count(std::string_view group, std::string_view name) {
  ++report_.tally[std::string(group)][std::string(name)];
}

void Logbook::violate(std::string_view invariant, std::string what) {
  report_.invariant = invariant;
  report_.what = std::move(what);
  throw Violated();
}

bool Logbook::allows(const Lot& occasion) const {
  return !trial_.faults || std::ranges::count(*trial_.faults, number_of(occasion)) > 0;
}

void Logbook::cause(const Lot& occasion, std::string_view what) {
  report_.faults.push_back(number_of(occasion));
  note(fmt::format("FAULT {}: {}", number_of(occasion), what));
}

}  // namespace kedge::simulator
