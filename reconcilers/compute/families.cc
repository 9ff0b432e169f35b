#include "reconcilers/compute/families.h"

namespace kedge {
namespace compute {
namespace {

// An empty list, "" and false clear a field whether or not the server heeds a null, so a patch sends those.
void spell_out_cleared(const ApiFields& fields, json::object& patch) {
  for (const auto& field : fields) {
    auto* value = patch.if_contains(field.name());
    if (!value || !value->is_null()) continue;
    if (field.shape() == pb::ApiField::SET) {
      value->emplace_array();
    } else if (field.type() == pb::ApiField::BOOL) {
      *value = false;
    } else if (field.name() == "description") {
      value->emplace_string();
    }
  }
}

}  // namespace

pb::Intent ComputeFamily::finish(const Context& context, const Diff& /*diff*/, Request& request) const {
  if (request.body) spell_out_cleared(context.kind.api().fields(), *request.body);
  return intent_of(context, request);
}

}  // namespace compute

const Family* compute_family(std::string_view code) {
  if (code == "backend-service") return &compute::backend_service_family();
  if (code == "forwarding-rule") return &compute::forwarding_rule_family();
  if (code == "instance-group") return &compute::instance_group_family();
  if (code == "address") return &compute::address_family();
  if (code == "firewall") return &compute::firewall_family();
  if (code == "network") return &compute::network_family();
  if (code == "subnetwork") return &compute::subnetwork_family();
  return compute::disk_family(code);
}

}  // namespace kedge
