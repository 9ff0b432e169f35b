#pragma once

#include <string>
#include <vector>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/kind.h"

// What a kind's file says of a field, in our own words. Descriptions, `explain` and the reference pages share them.
namespace kedge {

struct Fact {
  std::string name;  // "immutable"
  json::value value;
  std::string sentence;  // Empty where a description does without it.
};
using Facts = std::vector<Fact>;

// A field, after all that enclose it.
using Trail = std::vector<const Field*>;

// Whether a change of it is refused once the resource exists.
bool is_fixed(const Kind& kind, const Field& field);

Facts facts_of(const Kind& kind);
Facts facts_of(const Kind& kind, const Trail& trail);
Facts facts_of(const Kind& kind, const pb::StatusField& field);

std::string sentences_of(const Facts& facts);

// The place in the API's resource, as a dotted path; "" if it has none.
std::string api_field_of(const Kind& kind, const Trail& trail);
std::string api_field_of(const Kind& kind, const pb::StatusField& field);

// The calls that change the field.
struct UpdateCall {
  std::string verb;
  std::string path;
};
std::vector<UpdateCall> update_calls_of(const Kind& kind, const Trail& trail);

// With the API field behind it, if there is one.
std::string description_of(const Facts& facts, const std::string& api_field);

}  // namespace kedge
