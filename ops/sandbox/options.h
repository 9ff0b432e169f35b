// The keys that the body of a control route may have.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "ops/sandbox/error.h"

namespace kedge::sandbox {

struct Option {
  enum class Type { kText, kFlag, kInteger };
  std::string_view key;
  Type type = Type::kText;
  std::int64_t least = 0;
  std::int64_t most = 1'000'000'000'000;  // As milliseconds it still fits a timer.
};

// Refuses any other key, and a value of the wrong type or out of range.
Verdict check_options(const json::object& body, std::initializer_list<Option> options);

}  // namespace kedge::sandbox
