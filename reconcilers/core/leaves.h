#pragma once

#include <functional>
#include <string>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/kind.h"

namespace kedge {

using VisitIndirect = std::function<void(const Field& field, json::value& value, const std::string& path)>;

// Visits the values of a manifest that stand for something else: its references and its sensitive fields.
void visit_indirect(const Field& field, json::value& value, const VisitIndirect& visit, const std::string& path = "");

// The secret itself, or its reference in the vault, if the value of that sensitive field holds it inline.
json::value* inline_secret(const Field& field, json::value& value);

std::string child_pointer(const std::string& pointer, std::string_view key);

using VisitSensitive = std::function<void(json::value& value, const std::string& pointer, const pb::ApiField& field)>;

// Visits the sensitive strings of a resource in the API's form, each with its JSON pointer.
void visit_sensitive(const ApiFields& fields, json::value& resource, const VisitSensitive& visit,
                     const std::string& pointer = "");

}  // namespace kedge
