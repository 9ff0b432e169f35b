#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "reconcilers/core/object.h"
#include "reconcilers/core/reasons.h"

namespace kedge {

// In place of an id that the server has yet to pick.
inline constexpr std::string_view kUnknownId = "-";

// Which resource an object stands for.
struct Identity {
  std::string name;
  Parameters parameters;  // those of the name, and {name} and {collection}

  static std::optional<Identity> parse(const Kind& kind, std::string_view name);
  static Identity of(const Kind& kind, Parameters parameters);

  std::string project() const;
};

// Where the manifest points now. It may differ from the name that the object is pinned to.
std::expected<Identity, Obstacle> identify(const World& world, const Object& object, const Policy& policy);

// The resource of another object, for a reference to it.
std::expected<Identity, Obstacle> identity_of(const World& world, const Object& target);

// The key of the object that a reference by name means.
std::string target_key(const Field& field, const json::value& reference, const Object& from);

// A reference as the API wants it. The parts that it leaves out come from `own`.
std::expected<std::string, Obstacle> reference_text(const World& world, const Object& from, const Field& field,
                                                    const json::value& reference, const Parameters& own);

// Refuses a manifest that points away from the pinned resource, unless the kind can move there.
std::optional<Obstacle> check_pin(const Object& object, const Identity& wanted);
std::optional<Obstacle> check_fence(const World& world, const Object& object, const Identity& identity);

// Whether two names that pass check_pin have different parents.
bool needs_move(const Kind& kind, const Identity& current, const Identity& wanted);

// One spelling for each resource, whatever kind or dialect names it.
std::string claim_on(const Kind& kind, const Identity& identity);

}  // namespace kedge
