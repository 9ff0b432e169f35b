#pragma once

#include "reconcilers/core/family.h"

// The code of the kinds that make up a load balancer.
namespace kedge::compute {

const Family& backend_service_family();
const Family& forwarding_rule_family();
const Family& instance_group_family();

}  // namespace kedge::compute
