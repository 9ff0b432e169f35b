#include "reconcilers/compute/balancing.h"
#include "reconcilers/compute/compute_family.h"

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

Writes ComputeFamily::update(Context& context, const json::object& live, const Diff& diff) const {
  auto requests = update_requests(context, live, diff);
  if (!requests) return std::unexpected(requests.error());
  Intents intents;
  for (auto& request : *requests) {
    if (request.body) spell_out_cleared(context.kind.api().fields(), *request.body);
    intents.push_back(finish(context, diff, request));
  }
  return intents;
}

pb::Intent ComputeFamily::finish(const Context& context, const Diff& /*diff*/, Request& request) const {
  return intent_of(context, request);
}

json::object& spec_in(json::object& desired) {
  auto& spec = desired["spec"];
  return spec.is_object() ? spec.get_object() : spec.emplace_object();
}

}  // namespace compute

const Family* compute_family(std::string_view code) {
  if (code == "backend-service") return &compute::backend_service_family();
  if (code == "forwarding-rule") return &compute::forwarding_rule_family();
  if (code == "instance-group") return &compute::instance_group_family();
  const auto* family = compute::network_family(code);
  return family ? family : compute::disk_family(code);
}

}  // namespace kedge
