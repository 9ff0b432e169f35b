#pragma once

#include "reconcilers/core/family.h"

// Those settings of an instance that cannot be taken one field at a time. Both dialects are served.
namespace kedge {

// Refuses settings that contradict each other.
void check_sql_settings(const json::object& manifest, Problems& problems);

// Before the diff: an item of a list is replaced as a whole, so it is given the live keys that it does not name.
void keep_unnamed_settings(const Context& context, const json::object* live, json::object& desired,
                           Ownership& ownership);

// After the diff: adds to what is sent, and to what is owned, what follows from it.
void complete_settings(const Context& context, const json::object* live, Diff& diff);

}  // namespace kedge
