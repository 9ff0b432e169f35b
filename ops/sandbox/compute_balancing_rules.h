#pragma once

#include "ops/sandbox/rules.h"

namespace kedge::sandbox::compute {

// For the parts of a load balancer.
RuleBook balancing_rules();

}  // namespace kedge::sandbox::compute
