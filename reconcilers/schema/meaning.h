#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/kind.h"

// What one value means to the API, whichever way it is spelt.
namespace kedge {

// Where a secret would be shown.
inline constexpr std::string_view kSensitive = "(sensitive)";

// One spelling for each duration ("600s") or time (RFC 3339); nothing if the text is not one.
std::optional<std::string> normal_duration(std::string_view text);
std::optional<std::string> normal_timestamp(std::string_view text);

// Null if the field has none.
json::value default_of(const pb::ApiField& field);

// Two scalars mean the same if this gives the same. An absent one means the field's default, or else its zero.
json::value meaning_of(const pb::ApiField& field, const json::value* value);

// Whether the server takes the scalar for nothing: 0, false, "", 0s or an enum's UNSPECIFIED.
bool is_zero(const pb::ApiField& field, const json::value* value);

// A manifest's scalar as the API takes it. Null if the way to say it is to leave the field out.
json::value to_wire(const pb::ApiField& field, const json::value& value);

// The API's scalar as a manifest would have it.
json::value from_wire(const pb::ApiField& field, const json::value& value);

// The resource with no output-only field.
json::object writable_part(const ApiFields& fields, const json::object& resource);

}  // namespace kedge
