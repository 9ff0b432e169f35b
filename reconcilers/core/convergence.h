#pragma once

#include "reconcilers/core/pass.h"

namespace kedge {

// The steps that make a resource what its manifest says.
void decide_convergence(Pass& pass);

}  // namespace kedge
