#pragma once

#include "reconcilers/schema/model/schema.h"

namespace kedge {

// What Kubernetes does to a value before it validates it: fills in defaults, and drops nulls and unknown fields.
// Each unknown field is an error, as it is to kubectl. A resource also has apiVersion, kind and metadata.
void decode_value(json::value& value, const Schema& schema, bool is_resource, Problems& problems);

}  // namespace kedge
