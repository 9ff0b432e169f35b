#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "reconcilers/core/identity.h"

namespace kedge {

// In place of what a reference will give once its target exists.
inline constexpr std::string_view kStandIn = "(known after apply)";

struct Resolved {
  // The labels and the spec, with each reference as the text that the API wants and each secret as its reference in
  // the vault.
  json::object desired;
  std::optional<Obstacle> for_create;  // Something that only a create needs is missing, and left out.
  std::optional<Obstacle> pending;     // A value is not known until its resource exists, and has a stand-in.
};

std::expected<Resolved, Obstacle> resolve(const World& world, const Object& object, const Identity& identity);

// For Applied.references: the object's Namespace, the keys that it names, and the claims that its `external`s mean.
std::vector<std::string> references_of(const World& world, const Object& object, const Parameters& own);

// The vault's reference to the credentials that the object's ProviderConfig names; empty for the daemon's own.
std::expected<std::string, Obstacle> credentials_of(const World& world, const Object& object);

// The values by which the API tells this resource from its like; empty if the kind has no `unique_by`.
json::object unique_values(const Kind& kind, const json::object& resource);

// What no other object may claim. `resource` is the API's form of it, and may be empty if that is not known.
std::vector<std::string> claims_of(const Object& object, const Identity& identity, const json::object& resource);
std::string claim_on_connection_secret(std::string_view space, std::string_view name);

// The first thing referred to that a write must wait for. A create needs each to be ready, an update only to exist.
std::optional<Obstacle> awaited_dependency(const World& world, const Object& object, bool for_create);

}  // namespace kedge
