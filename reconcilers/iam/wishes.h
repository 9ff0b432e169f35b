#pragma once

#include <expected>
#include <optional>
#include <string>

#include "reconcilers/iam/grants.h"

namespace kedge {

// What the manifest of an IAMPolicyMember, IAMPartialPolicy or IAMPolicy comes to.
struct Granting {
  const Kind* kind = nullptr;  // of the resource
  Identity identity;
  std::string target;  // the key of its policy
  Grants grants;
  std::optional<Obstacle> obstacle;  // about a member, which `grants` then lacks
};

std::expected<Granting, Obstacle> resolve_granting(const World& world, const Object& object, const Policy& policy);

}  // namespace kedge
