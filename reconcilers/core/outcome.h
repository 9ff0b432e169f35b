#pragma once

#include <cstdint>
#include <optional>

#include "reconcilers/core/fault.h"
#include "reconcilers/core/object.h"
#include "reconcilers/core/step.h"

namespace kedge {

// What became of an object's last write, as far as its answer and its operation say.
struct Outcome {
  enum class Result {
    kNone,     // There has been no write.
    kRunning,  // Its answer is yet to come, or its operation has yet to end.
    kLanded,
    kFailed,
    kUnknown,
  };
  Result result = Result::kNone;
  Fault fault;  // why it failed or is unknown, or why its operation cannot be followed

  // When we last heard of it.
  std::uint64_t seq = 0;
  std::int64_t time_ms = 0;

  std::optional<Read> poll;
  std::int64_t poll_ms = kNever;
  bool poll_fails = false;
  bool poll_fails_for_good = false;
};

Outcome outcome_of(const State& state, const Object& object);

}  // namespace kedge
