#pragma once

#include <set>
#include <string>
#include <vector>

#include "reconcilers/schema/import/draft.h"
#include "reconcilers/schema/import/matching.h"

namespace kedge::importing {

// Adds the spec fields that give the parameters of the resource's name. It takes them out of `wanted` where a CRD has
// them, and makes up the others. `required` is the CRD's.
void add_name_fields(std::vector<Wanted>& wanted, const std::set<std::string, std::less<>>& required, bool has_crd,
                     Draft& draft);

// Whether the create call sets this top-level API field from the resource's name.
bool follows_from_name(const pb::Api& api, const std::string& field);

}  // namespace kedge::importing
