#pragma once

#include <cstddef>

#include "reconcilers/schema/import/discovery.h"
#include "reconcilers/schema/import/draft.h"
#include "reconcilers/schema/typed/descriptors.h"

namespace kedge::importing {

// Past any of these, an object is listed without its fields.
inline constexpr int kMostRepeats = 2;  // of a type within itself
inline constexpr int kMostLevels = 16;
inline constexpr std::size_t kMostFields = 5000;  // The deepest levels go until the rest fit.

// Gives the draft the fields of the resource's `type`. `descriptors` may be null.
void import_fields(const Discovery& discovery, const json::value& type, const Descriptors* descriptors, Draft& draft);

// For a parameter of the create call.
pb::ApiField query_field(std::string_view name, const json::object& parameter);

}  // namespace kedge::importing
