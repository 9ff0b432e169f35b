// Get, list, create, update, delete and move, for any kind.
#pragma once

#include <cstdint>
#include <optional>

#include "ops/sandbox/call.h"

namespace kedge::sandbox {

inline constexpr std::int64_t kDefaultPageSize = 100;
inline constexpr std::int64_t kMaxPageSize = 1000;

// Carries out a well-formed call other than a poll. Where the server picks or finds the resource, `call.name` becomes
// its name. A `page_size` other than 0 replaces both the default and the maximum.
Answer perform(Store& store, Call& call, std::int64_t page_size);

// A stored resource as a get would answer it.
json::object present(Store& store, const Kind& kind, json::object resource, bool answers_update = false);

// A change that passes no check. It merges `patch` into the resource, or with `afresh` makes the resource from it.
json::object write_by_hand(Store& store, const Kind& kind, const std::string& name, json::object patch, bool afresh);
void delete_by_hand(Store& store, const Kind& kind, const std::string& name);

}  // namespace kedge::sandbox
