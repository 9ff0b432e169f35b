#pragma once

#include <string>

#include "proto/event.pb.h"
#include "reconcilers/core/locate.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/kind.h"

// What a kind's file says about one value: when two are the same, and what it takes to change one.
namespace kedge {

// Either may be absent.
bool same_value(const Field& field, const json::value* desired, const json::value* live, ProjectNumbers& numbers);

// A live value as a plan shows it, with no secret in it.
json::value shown_live(const Field& field, const json::value* live);

// Why the field cannot go from one to the other, or "". `resource` is the live one.
std::string why_refused(const Field& field, const json::value& from, const json::value& to,
                        const json::object& resource, const Parameters& parameters);

pb::Risk::Harm harm_of(const Field& field, const json::value& from, const json::value& to, bool at_create);

}  // namespace kedge
