#pragma once

#include <expected>
#include <string>

#include "reconcilers/schema/import/discovery.h"
#include "reconcilers/schema/import/draft.h"
#include "reconcilers/schema/import/resource_name.h"
#include "reconcilers/schema/typed/descriptors.h"

namespace kedge::importing {

// A draft with all of its `api`. The error names the method that keeps the resource from being reconciled.
std::expected<Draft, std::string> import_api(const Discovery& discovery, const Discovery::Resource& resource,
                                             const Placement& placement, const Descriptors* descriptors);

}  // namespace kedge::importing
