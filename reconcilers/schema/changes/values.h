#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "reconcilers/schema/json.h"

// JSON values as Kubernetes sees them.
namespace kedge {

// 3.0 is one too.
std::optional<std::int64_t> whole_number(const json::value& value);

// Of any number, without rounding a large integer.
long double exact_number(const json::value& number);

// Equal values give equal text, whatever the order of their keys and the spelling of their numbers.
std::string identity_of(const json::value& value);

std::int64_t character_count(std::string_view utf8);

// What kedge shows in place of a secret.
bool is_hidden_secret(const json::value& value);

}  // namespace kedge
