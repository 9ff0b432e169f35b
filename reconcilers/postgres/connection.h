#pragma once

#include <optional>

#include "reconcilers/core/family.h"

namespace kedge::postgres {

// How to reach the server, as a call with no statement. `spec` is resolved. Without one, the look says why.
std::optional<pb::SqlCall> look_up_connection(const World& world, const json::object& spec, Look& look);

// The Cloud SQL instance that the spec refers to, if it does.
std::optional<Identity> instance_of(const World& world, const json::object& spec);

}  // namespace kedge::postgres
