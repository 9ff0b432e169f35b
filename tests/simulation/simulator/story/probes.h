#pragma once

#include "tests/simulation/simulator/story/cast.h"

// How to see, in the sandbox's state, what a kind has besides the plain fields of one resource.
namespace kedge::simulator {

inline constexpr std::string_view kVmKind = "ComputeInstance";

// The thing's resource with its parts, and with the views that its kind declares. Nothing if it does not exist.
std::optional<json::object> view_of(const Cast& cast, const Thing& thing);

// Where its resource is stored. There is more than one only if it was made twice.
std::vector<std::string> stored_names(const Cast& cast, const Thing& thing);

// Adds what the manual promises beyond the fields of the manifest, and takes out what it says has no effect.
void adjust_demands(const Thing& thing, Demands& demands);

// Whether, by the manual, the dropping of this item from the manifest waits for consent.
bool loss_takes_consent(const Thing& thing, const Demand& item);

}  // namespace kedge::simulator
