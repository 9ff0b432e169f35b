// Peerings, Cloud Armor's rules, private service connections and Cloud DNS.
#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "ops/sandbox/call.h"
#include "ops/sandbox/compute_rules.h"
#include "ops/sandbox/document.h"
#include "ops/sandbox/scalars.h"
#include "ops/sandbox/shared_types.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kPeeringType =
    "compute.googleapis.com/projects/{project}/global/networks/{network}/peerings/{id}";
constexpr std::string_view kArmorType = "compute.googleapis.com/projects/{project}/{scope}/securityPolicies/{id}";
constexpr std::string_view kConnectionType =
    "servicenetworking.googleapis.com/projects/{project}/global/networks/{network}/connections/{id}";
constexpr std::string_view kPeeredDomainType =
    "servicenetworking.googleapis.com/services/servicenetworking.googleapis.com/projects/{project}/global/networks/"
    "{network}/peeredDnsDomains/{id}";
constexpr std::string_view kDnsZoneType = "dns.googleapis.com/projects/{project}/managedZones/{id}";
constexpr std::string_view kRecordSetType =
    "dns.googleapis.com/projects/{project}/managedZones/{managedZone}/rrsets/{record}/{id}";
constexpr std::string_view kDnsPolicyType = "dns.googleapis.com/projects/{project}/policies/{id}";
constexpr std::string_view kResponsePolicyType = "dns.googleapis.com/projects/{project}/responsePolicies/{id}";

constexpr std::int64_t kLastArmorPriority = 2'147'483'647;

json::array list_at(const json::object& document, std::string_view key) {
  const json::value* value = document.if_contains(key);
  return value != nullptr && value->is_array() ? value->get_array() : json::array();
}

// Peerings are stored apart, and the networks at both ends list theirs. `now` is null for one that goes.
void list_peerings(const Subject& subject, const json::object* now) {
  const std::string own(leading_segments(subject.name, 5));
  const std::string peer = compute::name_in(text_at(now != nullptr ? *now : subject.before, "network"));
  const auto peerings_of = [&](const std::string& network) {
    const Table& table = subject.store.table(kPeeringType);
    std::map<std::string, json::object> peerings;
    for (const std::string& name : table.names(network + "/")) peerings[name] = *table.find(name);
    peerings.erase(subject.name);
    if (now != nullptr && network == own) peerings[subject.name] = *now;
    return peerings;
  };
  for (const std::string& name : {own, peer}) {
    const json::object* stored = subject.store.table(kNetworkType).find(name);
    if (stored == nullptr) continue;
    json::object network = *stored;
    network.erase("peerings");
    json::array listed;
    for (auto& entry : peerings_of(name)) {
      json::object& peering = entry.second;
      const bool is_mutual = std::ranges::any_of(
          peerings_of(compute::name_in(text_at(peering, "network"))),
          [&](const auto& twin) { return compute::name_in(text_at(twin.second, "network")) == name; });
      peering["state"] = is_mutual ? "ACTIVE" : "INACTIVE";
      peering["stateDetails"] = is_mutual ? "Connected." : "Waiting for peer network to connect.";
      listed.emplace_back(std::move(peering));
    }
    if (!listed.empty()) network["peerings"] = std::move(listed);
    subject.store.table(kNetworkType).write(name, std::move(network));
  }
}

void complete_peering(const Subject& subject, json::object& peering) {
  peering["network"] = full_link(subject, text_at(peering, "network"));
  if (subject.call == nullptr) list_peerings(subject, &peering);
}

Answer remove_peering(const Subject& subject) {
  const Subject peering =
      other(subject, kPeeringType, subject.name + std::string(text_at(subject.request.body, "name")));
  if (!exists(peering)) return invalid(fmt::format("there is no peering {}", peering.name));
  erase(peering);
  return json::object();
}

json::value* rule_with(json::array& rules, std::int64_t priority) {
  return std::ranges::find(rules, priority, [](const json::value& rule) {
    return rule.is_object() ? integer_at(rule.get_object(), "priority") : -1;
  });
}

void complete_armor(const Subject& subject, json::object& policy) {
  compute::add_identity(subject, policy, "securityPolicy");
  json::array rules = list_at(policy, "rules");
  if (rule_with(rules, kLastArmorPriority) != rules.end()) return;
  json::object rule{{"priority", kLastArmorPriority}, {"action", "allow"}, {"description", "default rule"}};
  place_at(rule, "match.versionedExpr") = "SRC_IPS_V1";
  place_at(rule, "match.config.srcIpRanges").emplace_array().emplace_back("*");
  rules.emplace_back(std::move(rule));
  policy["rules"] = std::move(rules);
}

Verdict check_armor(const Subject& subject, const json::object& /*policy*/) {
  if (subject.request.action != Action::kUpdate || !subject.request.body.contains("rules")) return {};
  return invalid("rules change only by addRule, patchRule and removeRule");
}

Answer change_armor_rule(const Subject& subject) {
  const std::string& call = subject.call->route->method.label();
  json::object sent = subject.request.body;
  if (const Verdict verdict = decode_at(subject, "rules", sent); !verdict) return std::unexpected(verdict.error());
  const std::int64_t priority = call == "addRule"
                                    ? integer_at(sent, "priority")
                                    : parse_integer(parameter(subject.request.query, "priority")).value_or(-1);
  json::array rules = list_at(subject.before, "rules");
  json::value* rule = rule_with(rules, priority);
  if ((rule == rules.end()) != (call == "addRule"))
    return invalid(fmt::format("the policy has {} rule of priority {}", rule == rules.end() ? "no" : "a", priority));
  if (call == "addRule") {
    rules.emplace_back(std::move(sent));
  } else if (call == "patchRule") {
    for (const std::string_view path : split(parameter(subject.request.query, "updateMask"), ','))
      erase_at(rule->get_object(), path);
    merge_patch(rule->get_object(), sent);
  } else if (priority == kLastArmorPriority) {
    return invalid("the default rule cannot be removed");
  } else {
    rules.erase(rule);
  }
  json::object policy = subject.before;
  policy["rules"] = std::move(rules);
  return save(subject, std::move(policy));
}

Verdict check_project_is_number(const Subject& subject) {
  if (parse_integer(parameter(subject.parameters, "project"))) return {};
  return invalid("the network must be given with the number of its project");
}

void complete_connection(const Subject& subject, json::object& connection) {
  const std::string service(parameter(subject.parameters, "id"));
  connection["service"] = "services/" + service;
  connection["peering"] = boost::replace_all_copy(service, ".", "-");
}

std::string connection_name(const Subject& subject, std::string_view network) {
  return fmt::format("{}/connections/{}", network, parameter(subject.parameters, "service"));
}

Answer list_connections(const Subject& subject) {
  if (const Verdict verdict = check_project_is_number(subject); !verdict) return std::unexpected(verdict.error());
  const std::string name = connection_name(subject, parameter(subject.request.query, "network"));
  json::object page;
  if (const json::object* connection = subject.store.table(kConnectionType).find(name, Table::View::kLagging))
    page["connections"].emplace_array().emplace_back(*connection);
  return page;
}

// The network is in the body, and the operation is named after it.
Result<Subject> connection_in(const Subject& subject, std::string_view key) {
  const std::string name = connection_name(subject, text_at(subject.request.body, key));
  if (subject.store.table(kConnectionType).find(name) == nullptr) return not_found(name);
  Subject connection = other(subject, kConnectionType, name);
  subject.call->parameters.insert(connection.parameters.begin(), connection.parameters.end());
  return connection;
}

Answer patch_connection(const Subject& subject) {
  const auto connection = connection_in(subject, "network");
  if (!connection) return std::unexpected(connection.error());
  const json::array ranges = list_at(subject.request.body, "reservedPeeringRanges");
  const auto is_dropped = [&](const json::value& range) { return std::ranges::count(ranges, range) == 0; };
  if (parameter(subject.request.query, "force") != "true" &&
      std::ranges::any_of(list_at(connection->before, "reservedPeeringRanges"), is_dropped))
    return failed_precondition("a range is removed only with force");
  json::object after = connection->before;
  after["reservedPeeringRanges"] = ranges;
  return save(*connection, std::move(after));
}

Answer delete_connection(const Subject& subject) {
  const auto connection = connection_in(subject, "consumerNetwork");
  if (!connection) return std::unexpected(connection.error());
  if (text_at(connection->before, "peering") != parameter(subject.parameters, "peering"))
    return not_found(parameter(subject.parameters, "peering"));
  erase(*connection);
  return json::object();
}

bool is_zones_own(const json::object& zone, const json::object& records) {
  const std::string_view type = text_at(records, "type");
  return type == "SOA" || (type == "NS" && text_at(records, "name") == text_at(zone, "dnsName"));
}

Verdict check_zone_is_empty(const Subject& subject) {
  const Table& table = subject.store.table(kRecordSetType);
  for (const std::string& name : table.names(subject.name + "/")) {
    if (!is_zones_own(subject.before, *table.find(name)))
      return failed_precondition(fmt::format("{} is not empty", subject.name));
  }
  return {};
}

Verdict check_records_may_go(const Subject& subject) {
  const json::object* zone = subject.store.table(kDnsZoneType).find(leading_segments(subject.name, 4));
  return is_zones_own(*zone, subject.before) ? invalid("a zone must keep its own NS and SOA records") : Verdict();
}

Verdict check_policy_is_detached(const Subject& subject) {
  if (list_at(subject.before, "networks").empty() && list_at(subject.before, "gkeClusters").empty()) return {};
  return failed_precondition(fmt::format("{} is still in use", subject.name));
}

}  // namespace

RuleBook networking_rules() {
  RuleBook book;
  book[kPeeringType] = {
      .parent = std::string(kNetworkType),
      .complete = complete_peering,
      .on_write = [](const Subject& subject, const json::object& after) { list_peerings(subject, &after); },
      .on_delete = [](const Subject& subject) { list_peerings(subject, nullptr); },
      .methods = {{"removePeering", remove_peering}}};
  book[kArmorType] = {
      .complete = complete_armor,
      .check_write = check_armor,
      .methods = {{"addRule", change_armor_rule}, {"patchRule", change_armor_rule}, {"removeRule", change_armor_rule}}};
  book[kConnectionType] = {
      .check_parent = check_project_is_number,
      .complete = complete_connection,
      .methods = {{"read", list_connections}, {"patch", patch_connection}, {"deleteConnection", delete_connection}}};
  book[kPeeredDomainType] = {.check_parent = check_project_is_number};
  book[kDnsZoneType] = {.check_delete = check_zone_is_empty};
  book[kRecordSetType] = {.parent = std::string(kDnsZoneType), .check_delete = check_records_may_go};
  book[kDnsPolicyType] = {.check_delete = check_policy_is_detached};
  book[kResponsePolicyType] = {.check_delete = check_policy_is_detached};
  return book;
}

}  // namespace kedge::sandbox
