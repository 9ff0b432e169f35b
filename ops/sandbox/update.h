// What an update call makes of a resource.
#pragma once

#include <string_view>

#include "ops/sandbox/fields.h"

namespace kedge::sandbox {

// Applies a decoded body by the method's mask, or else by its kind of body. The result is normalised, keeps what is
// output-only, and differs from `before` in nothing immutable.
Answer updated(const pb::Api& api, const pb::Method& method, const json::object& before, const json::object& body,
               std::string_view mask);

}  // namespace kedge::sandbox
