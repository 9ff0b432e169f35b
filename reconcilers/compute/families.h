#pragma once

#include <string_view>

#include "reconcilers/core/family.h"
#include "reconcilers/core/requests.h"

namespace kedge::compute {

inline constexpr std::string_view kEverywhere = "0.0.0.0/0";

// What Compute Engine's kinds have in common.
class ComputeFamily : public Family {
 public:
  pb::Intent finish(const Context& context, const Diff& diff, Request& request) const override;
};

const Family& address_family();
const Family& backend_service_family();
const Family& firewall_family();
const Family& forwarding_rule_family();
const Family& instance_group_family();
const Family& network_family();
const Family& subnetwork_family();
// Disks, images, snapshots and resource policies; else null.
const Family* disk_family(std::string_view code);

}  // namespace kedge::compute
