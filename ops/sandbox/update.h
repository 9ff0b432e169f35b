// What an update call makes of a resource.
#pragma once

#include "ops/sandbox/kind.h"

namespace kedge::sandbox {

// Applies a decoded body by the method's mask, or else by its kind of body. The result is normalised, keeps what is
// output-only, and differs from the subject in nothing immutable.
Answer updated(const Subject& subject, const pb::Method& method, const json::object& body);

}  // namespace kedge::sandbox
