#pragma once

#include "reconcilers/core/family.h"
#include "reconcilers/core/object.h"

namespace kedge {

// What the object's findings and policy make of the diff's third side.
Ownership ownership_of(const pb::ObjectState& object, const pb::Findings& findings, const Policy& policy);

// Takes the diff's account of that into the findings.
void keep_ownership(pb::Findings& findings, const Paths& owned, const Values& values);

// Where the resource of an object may be, in the order in which to look. `pinned` is null if the object is not.
Search search_for(const Kind& kind, const Identity* pinned, const Identity& wanted, const json::object& resource);

// The diff that another of the object's manifests would give against the same resource; nothing if it cannot be had.
std::optional<Diff> diff_under(const Context& context, const std::string& manifest_hash, const json::object& live,
                               const Ownership& ownership);

// Whether the diff has that same change to make.
bool has_change(const Diff& diff, const pb::Change& change);

}  // namespace kedge
