#include "reconcilers/networking/families.h"

namespace kedge {

const Family* networking_family(std::string_view code) {
  if (code == "network-peering") return &networking::peering_family();
  if (code == "router-member") return &networking::router_member_family();
  if (code == "security-policy") return &networking::security_policy_family();
  if (code == "service-connection") return &networking::connection_family();
  if (code == "peered-dns-domain") return &networking::peered_domain_family();
  if (code == "dns-record-set") return &networking::record_set_family();
  if (code == "dns-policy") return &networking::dns_policy_family();
  return nullptr;
}

}  // namespace kedge
