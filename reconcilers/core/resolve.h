#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "reconcilers/core/identity.h"

namespace kedge {

// The labels and the spec of a manifest, with each reference as the text that the API wants and each secret as its
// reference in the vault.
std::expected<json::object, Obstacle> resolve(const World& world, const Object& object, const Identity& identity);

// For Applied.references: the object's Namespace, the keys that it names, and the claims that its `external`s mean.
std::vector<std::string> references_of(const World& world, const Object& object, const Parameters& own);

// The values by which the API tells this resource from its like; empty if the kind has no `unique_by`.
json::object unique_values(const Kind& kind, const json::object& resource);

// What no other object may claim. `resource` is the API's form of it, and may be empty if that is not known.
std::vector<std::string> claims_of(const Kind& kind, const Identity& identity, const json::object& resource);

// The first thing referred to that a write must wait for. A create needs each to be ready, an update only to exist.
std::optional<Obstacle> awaited_dependency(const World& world, const Object& object, bool for_create);

}  // namespace kedge
