#pragma once

#include <set>
#include <string>
#include <vector>

#include "reconcilers/schema/json.h"

// The fields of a manifest that someone can own. A list is one field, and so is an object that is empty.
namespace kedge::kubernetes {

using FieldPath = std::vector<std::string>;
using FieldSet = std::set<FieldPath>;

// Without those that name the object or that a server sets. A Secret's stringData stays under that name.
FieldSet fields_in(const json::object& manifest);

// With `data` in place of `stringData`.
FieldPath as_stored(FieldPath path);

// Whether the field is the same on both sides. An object is, whatever it holds.
bool is_kept(const FieldPath& path, const json::object& before, const json::object& after);

// Removes the field, and each object that it leaves empty and that is not in `kept`.
void remove_field(json::object& manifest, FieldPath path, const FieldSet& kept);

// Kubernetes's FieldsV1: {"f:spec": {"f:size": {}}}
json::object to_fields_v1(const FieldSet& fields);
FieldSet from_fields_v1(const json::object& tree);

}  // namespace kedge::kubernetes
