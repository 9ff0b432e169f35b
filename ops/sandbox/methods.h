// Get, list, create, update, delete and move, for any kind.
#pragma once

#include <cstdint>

#include "ops/sandbox/call.h"

namespace kedge::sandbox {

inline constexpr std::int64_t kDefaultPageSize = 100;
inline constexpr std::int64_t kMaxPageSize = 1000;

// `call` is null for a change by hand.
Subject subject_of(Store& store, const Kind& kind, const Parameters& parameters, Call* call);

// Carries out a well-formed call other than a poll. Where the server picks or finds the resource, `call.name` becomes
// its name.
Answer perform(Store& store, Call& call);

// A stored resource as a get would answer it.
json::object present(const Subject& subject, json::object resource);

// Makes the subject anew from `patch`, with no check.
json::object replace_by_hand(const Subject& subject, json::object patch);

}  // namespace kedge::sandbox
