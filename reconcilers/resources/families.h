#pragma once

#include "reconcilers/core/family.h"

namespace kedge {

const Family& notification_channel_family();
const Family& org_policy_family();
const Family& project_family();
const Family& service_family();
const Family& service_identity_family();
const Family& tag_binding_family();

}  // namespace kedge
