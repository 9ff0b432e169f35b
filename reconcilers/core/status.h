#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "reconcilers/core/identity.h"
#include "reconcilers/core/object.h"

namespace kedge {

// Concludes the object's present generation. It is ready if the reason is UpToDate.
void set_status(pb::Findings& findings, const pb::ObjectState& object, std::string_view reason, std::string message,
                bool lasting, std::int64_t now_ms);

// Drift dates from when it was first found, whichever fields it has spread to since.
void set_drift(pb::Findings& findings, const std::set<std::string, std::less<>>& fields, std::int64_t now_ms);

// The kind's own status fields.
json::object status_fields(const Kind& kind, const Identity& identity, const json::object& resource);
// Gives the links among them the kind's own version of the API, whichever they were read from.
void unversion_links(const Object& object, json::object& fields);

// The object's `status`, and the whole object, as the API and `kedge get` give them. No secret is in either.
json::object status_view(const pb::ObjectState& object, const Kind& kind);
json::object object_view(const Object& object);

// A manifest with "(sensitive)" in place of each reference to the vault.
json::object without_secrets(json::object manifest, const Kind* kind);

// RFC 3339 in UTC.
std::string time_text(std::int64_t time_ms, bool with_fraction = false);

// How long ago that time was, as kubectl says it: "5m".
std::string age_text(const std::string& time, std::int64_t now_ms);

}  // namespace kedge
