#pragma once

#include "tests/simulation/simulator/story/cast.h"

// From a manifest to what the cloud must hold. It shares no code with the reconciler's mapping or diff, so a mistake
// there is not repeated here.
namespace kedge::simulator {

Demands demands_of(Cast& cast, const Thing& thing, const json::object& manifest);

const json::value* value_in(const json::object& view, const Path& place);
// Makes the objects and the items on the way.
void set_in(json::object& resource, const Path& place, json::value value);

// Whether `actual` has all that `wanted` names. A link is known by its last segment, since no two ids are the same.
bool satisfies(const json::value* actual, const json::value& wanted);
bool is_met(const Demand& demand, const json::object& view);
// Whether the view has the demand's value, and would not have it anyway.
bool lingers(const Demand& demand, const json::object& view);

// A scalar with no quotes.
std::string plain_text(const json::value& value);
std::string short_name(std::string_view link);

}  // namespace kedge::simulator
