#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/core/decide.h"
#include "reconcilers/core/family.h"

// Many objects grant roles on one resource, and its policy can only be written whole. So the policy is a target of its
// own, which no manifest describes. Each granting object notes in its findings what it wants; the target reads and
// writes for all of them, and notes in its own what is not so yet.
namespace kedge {

Decision decide_grant(const World& world, const Object& object, std::int64_t now_ms);
Decision decide_policy(const World& world, const Object& target, std::int64_t now_ms);

// The kind of the resource whose policy the target is; null if kedge no longer has it.
const Kind* kind_of_policy(const Catalog& catalog, const Key& target);

// For admission: the key of the object's target, or "" if that is not known yet. If `past` is given, it gets what the
// object would have found.
std::expected<std::string, Obstacle> check_grant(const World& world, const Object& object, pb::Findings* past);

// For a rename: the new object's findings get those of its grants that an old one holds, so that they stay whatever
// the new one's mode is, or becomes before the policy is read.
void inherit_grants(const World& world, const Object& heir, const std::vector<SharedObject>& leaving,
                    pb::Findings& inherited);

}  // namespace kedge
