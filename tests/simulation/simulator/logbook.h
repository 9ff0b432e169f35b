#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "tests/simulation/simulator/chance.h"
#include "tests/simulation/simulator/trial.h"

namespace kedge::simulator {

// Fills in the report of one run.
class Logbook {
 public:
  // Thrown to end the run.
  struct Violated {};

  Logbook(const Trial& trial, Report& report) : trial_(trial), report_(report) {}

  bool keeps_transcript() const { return trial_.keeps_transcript; }
  void note(std::string_view line);
  void count(std::string_view group, std::string_view name);
  [[noreturn]] void violate(std::string_view invariant, std::string what);

  // A fault goes by its occasion.
  bool allows(const Lot& occasion) const;
  // That the fault was brought about. `count` tells of its kind once it has had an effect.
  void cause(const Lot& occasion, std::string_view what);

  std::function<std::int64_t()> elapsed_ms;

 private:
  const Trial& trial_;
  Report& report_;
};

}  // namespace kedge::simulator
