#include "ops/sandbox/compute_balancing_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ops/sandbox/call.h"
#include "ops/sandbox/compute_rules.h"
#include "ops/sandbox/document.h"
#include "ops/sandbox/scalars.h"
#include "ops/sandbox/shared_types.h"

namespace kedge::sandbox::compute {
namespace {

constexpr std::string_view kHealthCheckType = "compute.googleapis.com/projects/{project}/{scope}/healthChecks/{id}";
constexpr std::string_view kBackendServiceType =
    "compute.googleapis.com/projects/{project}/{scope}/backendServices/{id}";
constexpr std::string_view kHttpProxyType = "compute.googleapis.com/projects/{project}/{scope}/targetHttpProxies/{id}";
constexpr std::string_view kTcpProxyType = "compute.googleapis.com/projects/{project}/{scope}/targetTcpProxies/{id}";
constexpr std::string_view kForwardingRuleType =
    "compute.googleapis.com/projects/{project}/{scope}/forwardingRules/{id}";
constexpr std::string_view kInstanceGroupType =
    "compute.googleapis.com/projects/{project}/zones/{zone}/instanceGroups/{id}";

// A call that only global resources have spells its scope out, so the route has not learnt it.
Verdict take_global_scope(Request& request) {
  if (request.path.contains("/global/")) static_cast<Call&>(request).parameters["scope"] = "global";
  return {};
}

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kProbes = {
    {{"grpcHealthCheck", "GRPC"},
     {"grpcTlsHealthCheck", "GRPC_WITH_TLS"},
     {"http2HealthCheck", "HTTP2"},
     {"httpHealthCheck", "HTTP"},
     {"httpsHealthCheck", "HTTPS"},
     {"sslHealthCheck", "SSL"},
     {"tcpHealthCheck", "TCP"}}};

std::string_view probe_type(const json::object& check) {
  const auto* probe = std::ranges::find_if(kProbes, [&](const auto& one) { return check.contains(one.first); });
  return probe == kProbes.end() ? "" : probe->second;
}

Verdict check_probe_type(Request& request) {
  const std::string_view type = probe_type(request.body);
  if (!type.empty() && type == text_at(request.body, "type")) return {};
  return invalid("a health check needs a type, and the settings for that type");
}

void complete_health_check(const Subject& subject, json::object& check) {
  add_identity(subject, check, "healthCheck");
  check["type"] = probe_type(check);
}

void complete_backend_service(const Subject& subject, json::object& service) {
  add_identity(subject, service, "backendService", {"healthChecks", "network"});
  service.emplace("loadBalancingScheme", "EXTERNAL");
  service.emplace("protocol", text_at(service, "loadBalancingScheme") == "INTERNAL" ? "TCP" : "HTTP");
  if (const std::string secret(text_at(service, "iap.oauth2ClientSecret")); !secret.empty())
    place_at(service, "iap.oauth2ClientSecretSha256") = token_after(secret);
}

void complete_http_proxy(const Subject& subject, json::object& proxy) {
  add_identity(subject, proxy, "targetHttpProxy", {"urlMap"});
}

void complete_tcp_proxy(const Subject& subject, json::object& proxy) {
  add_identity(subject, proxy, "targetTcpProxy", {"service"});
}

bool is_private_connection(const json::object& rule) {
  const std::string_view target = text_at(rule, "target");
  return target.contains("/serviceAttachments/") || target == "all-apis" || target == "vpc-sc";
}

Verdict check_private_labels(Request& request) {
  if (request.action != Action::kCreate || !request.body.contains("labels") || !is_private_connection(request.body))
    return {};
  return invalid("a rule for Private Service Connect cannot be created with labels");
}

void complete_forwarding_rule(const Subject& subject, json::object& rule) {
  add_identity(subject, rule, "forwardingRule", {"network", "subnetwork", "backendService"});
  if (const std::string target(text_at(rule, "target")); target.contains('/'))
    rule["target"] = full_link(subject, target);
  if (subject.request.action == Action::kCreate) rule.erase("labels");
  if (const std::string port(text_at(rule, "portRange")); !port.empty() && !port.contains('-'))
    rule["portRange"] = fmt::format("{0}-{0}", port);
  const std::string address(text_at(rule, "IPAddress"));
  if (address.empty() || address.contains("/addresses/")) {
    const json::object* reserved = linked(subject, kAddressType, address);
    rule["IPAddress"] = reserved != nullptr ? std::string(text_at(*reserved, "address"))
                                            : fmt::format("203.0.113.{}", 1 + stable_hash(subject.name) % 254);
  }
  rule.emplace("IPProtocol", "TCP");
  rule.emplace("networkTier", "PREMIUM");
  if (!is_private_connection(rule)) rule.emplace("loadBalancingScheme", "EXTERNAL");
}

json::array members_in(const json::object& holder) {
  const json::value* members = holder.if_contains("instances");
  return members != nullptr && members->is_array() ? members->get_array() : json::array();
}

void complete_instance_group(const Subject& subject, json::object& group) {
  add_identity(subject, group, "instanceGroup", {"network"});
  group["size"] = members_in(group).size();
}

// They are stored with the group, but only listReferrers shows them.
void hide_members(const Subject& /*subject*/, json::object& group) { group.erase("instances"); }

Answer list_group_members(const Subject& subject) {
  json::array items;
  const auto visit = [&](const std::string& name, const json::object& group) {
    for (const json::value& link : members_in(group)) {
      items.push_back(
          json::object{{"referenceType", "MEMBER_OF"}, {"referrer", full_link(subject, name)}, {"target", link}});
    }
    return true;
  };
  const auto zone = fmt::format("{}/", leading_segments(subject.name, 4));
  subject.store.table(kInstanceGroupType).scan(zone, "", Table::View::kLagging, visit);
  return items.empty() ? json::object() : json::object{{"items", std::move(items)}};
}

template <bool kAdds>
Answer change_group_members(const Subject& subject) {
  json::array members = members_in(subject.before);
  const json::array given = members_in(subject.request.body);
  if (given.empty()) return invalid("instances must name at least one");
  for (const json::value& item : given) {
    const json::value link(full_link(subject, item.is_object() ? text_at(item.get_object(), "instance") : ""));
    const auto* found = std::ranges::find(members, link);
    if ((found == members.end()) != kAdds)
      return invalid(fmt::format("{} is {} a member", name_in(link.get_string()), kAdds ? "already" : "not"));
    if (!kAdds) {
      members.erase(found);
    } else if (const Verdict verdict = check_linked(subject, kVmType, link.get_string()); !verdict) {
      return std::unexpected(verdict.error());
    } else {
      members.push_back(link);
    }
  }
  json::object group = subject.before;
  group["instances"] = std::move(members);
  return save(subject, std::move(group));
}

}  // namespace

RuleBook balancing_rules() {
  RuleBook book;
  book[kHealthCheckType] = {.rewrite = check_probe_type, .complete = complete_health_check};
  book[kBackendServiceType] = {.rewrite = take_global_scope, .complete = complete_backend_service};
  book[kHttpProxyType] = {.rewrite = take_global_scope, .complete = complete_http_proxy};
  book[kTcpProxyType] = {.rewrite = take_global_scope, .complete = complete_tcp_proxy};
  book[kForwardingRuleType] = {.rewrite = check_private_labels, .complete = complete_forwarding_rule};
  book[kInstanceGroupType] = {.complete = complete_instance_group, .show = hide_members};
  book[kInstanceGroupType].methods = {{"listReferrers", list_group_members},
                                      {"addInstances", change_group_members<true>},
                                      {"removeInstances", change_group_members<false>}};
  return book;
}

}  // namespace kedge::sandbox::compute
