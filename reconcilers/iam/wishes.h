#pragma once

#include <expected>
#include <optional>
#include <string>

#include "reconcilers/iam/grants.h"

namespace kedge {

// What the manifest of a granting object comes to.
struct Granting {
  const Kind* kind = nullptr;  // of the resource
  Identity identity;
  std::string target;  // the key of its policy
  Grants grants;
  std::optional<Obstacle> obstacle;  // about a member, which `grants` then lacks
  std::optional<json::array> audit_configs;
  std::string audit_service;  // of an IAMAuditConfig
};

std::expected<Granting, Obstacle> resolve_granting(const World& world, const Object& object, const Policy& policy);

}  // namespace kedge
