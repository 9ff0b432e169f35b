#pragma once

#include "reconcilers/core/family.h"

namespace kedge::networking {

const Family& peering_family();
const Family& router_member_family();
const Family& security_policy_family();
const Family& connection_family();
const Family& peered_domain_family();
const Family& record_set_family();
const Family& dns_policy_family();

}  // namespace kedge::networking
