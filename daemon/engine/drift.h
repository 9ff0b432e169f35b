#pragma once

#include <cstdint>

#include "reconcilers/core/object.h"
#include "store/journal.h"

namespace kedge {

// The body of /kedge/v1/drift, from a plan that was made as if all were enforced. `world` is the daemon's own, and the
// journal says since when each field has differed.
json::object drift_of(const json::object& plan, const World& world, const Journal& journal, std::int64_t now_ms);

}  // namespace kedge
