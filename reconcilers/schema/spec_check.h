#pragma once

#include <string_view>

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/problems.h"

namespace kedge {

bool is_object_name(std::string_view text);
bool is_namespace_name(std::string_view text);

// Crossplane's {name, namespace, key}.
void check_secret_selector(json::value& selector, const std::string& path, Problems& problems);

// Holds a manifest's spec against its kind, and takes out the fields that have no value.
void check_spec(json::value& spec, const Kind& kind, const Catalog& catalog, Problems& problems);

}  // namespace kedge
