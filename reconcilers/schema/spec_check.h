#pragma once

#include <string_view>

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/problems.h"

namespace kedge {

bool is_object_name(std::string_view text);
bool is_namespace_name(std::string_view text);

// Holds a manifest's spec against its kind, and takes out the fields that have no value.
void check_spec(json::value& spec, const Kind& kind, const Catalog& catalog, Problems& problems);

}  // namespace kedge
