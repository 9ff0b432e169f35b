#pragma once

#include "reconcilers/core/pass.h"

namespace kedge {

// The steps for an object whose deletion was asked for.
void decide_deletion(Pass& pass);

// "holds data" or "is a purchase", if deleting the object would destroy what cannot be had again.
std::optional<std::string> why_precious(const World& world, const Object& object);

}  // namespace kedge
