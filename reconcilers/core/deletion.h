#pragma once

#include "reconcilers/core/pass.h"

namespace kedge {

// The steps for an object whose deletion was asked for.
void decide_deletion(Pass& pass);

}  // namespace kedge
