#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "tests/simulation/machine/machine.h"
#include "tests/simulation/simulator/chance.h"

// What the stage writes down for itself, to hold kedge against. Each check returns what is wrong, or "".
namespace kedge::simulator {

// What clients were told is stored.
class Receipts {
 public:
  // The engine has taken it in, and may yet lose it, whole.
  void await(const State& state, const Admission& admission);
  void acknowledge();

  // After a start. It settles what was awaited, one way or the other.
  std::string check(const Engine& engine);

 private:
  using Manifests = std::map<std::string, std::string>;  // by key; "" for an object that is gone or going

  Manifests acknowledged_;
  Manifests awaited_;
};

// The calls that have left for each service and project.
class Meter {
 public:
  // Draws a budget for each service.
  Meter(const Catalog& catalog, Lot lot);

  const Budgets::Options& options() const { return options_; }
  // Counts the call. kedge cannot tell a jump of its clock from time that has passed, so that counts as such.
  std::string check(const HttpRequest& request, std::int64_t true_ms, std::int64_t clock_ms);

 private:
  Budgets::Options options_;
  std::int64_t lead_ms_ = 0;    // of kedge's clock, at the last call
  std::int64_t jumped_ms_ = 0;  // forward, in all
  std::map<std::string, std::deque<std::int64_t>> last_minute_;
};

}  // namespace kedge::simulator
