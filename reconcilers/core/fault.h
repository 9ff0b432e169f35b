#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "reconcilers/core/state.h"
#include "reconcilers/schema/json.h"

namespace kedge {

// What an answer other than success means.
struct Fault {
  enum class Sort {
    kNotFound,  // the API's own word, not a proxy's
    kExists,
    kConflict,   // Someone else is, or was just now, at the resource.
    kToken,      // 401
    kTransient,  // It may pass by itself.
    kInvalid,    // The request is wrong, and will be until the manifest changes.
    kDenied,     // Something must change, but it may do so without kedge's hearing of it.
  };
  Sort sort = Sort::kTransient;
  bool may_have_landed = false;  // if it answers a write
  std::string message;
  std::int64_t retry_after_ms = 0;

  // `failures` is the number of like faults just before this one.
  bool is_lasting(std::uint32_t failures) const;
  // `seed` spreads the retries of different objects.
  std::int64_t backoff_ms(std::uint32_t failures, std::string_view seed) const;
};

Fault fault_of(const State& state, const pb::Reply& answer);

// From the `error` of a finished operation, in any dialect. `http_status` is 0 where the operation gives none.
Fault fault_of_operation(const json::object& error, int http_status);

// From 0.5 to 1.5 times the span, fixed by the seed.
std::int64_t jittered(std::int64_t span_ms, std::string_view seed);

}  // namespace kedge
