#pragma once

#include <string>

#include "daemon/api/kubernetes/field_set.h"
#include "reconcilers/core/object.h"

// kubectl's client-side apply keeps the last file in an annotation, to tell what has been removed from it. For that
// it needs the keys alone, so kedge keeps the annotation without its secrets, and beside the manifest.
namespace kedge::kubernetes {

// Removes it from the document. Empty if there was none.
std::string take_last_applied(json::object& document);
void put_last_applied(json::object& document, const std::string& text);

// With "(sensitive)" for each value that `shown`, a manifest without its secrets, does not have in the same place.
// Empty if the text is no JSON object.
std::string redacted(const std::string& text, const json::object& shown);

// What the annotation would be if kubectl had applied these fields of the object.
std::string last_applied_of(const Object& object, const FieldSet& fields);

// A merge patch from client-side apply. Where it removes a whole map, only the keys of the last file go; and a key
// that leaves stringData leaves data.
void patch_from_file(json::object& target, const json::object& patch, const std::string& last_applied);

}  // namespace kedge::kubernetes
