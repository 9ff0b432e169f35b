#pragma once

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/kind.h"

// The views that a kind's file describes, as opposed to those that its code makes.
namespace kedge {

void add_views(const Kind& kind, json::object& resource);
// Into the API's fields. A view with a name of its own stays beside them.
void take_back_views(const Kind& kind, json::object& resource);

}  // namespace kedge
