#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>

#include "ops/sandbox/compute_rules.h"
#include "ops/sandbox/document.h"
#include "ops/sandbox/scalars.h"
#include "ops/sandbox/shared_types.h"

namespace kedge::sandbox::compute {
namespace {

constexpr std::string_view kRouteType = "compute.googleapis.com/projects/{project}/global/routes/{id}";
constexpr std::string_view kSubnetworkType =
    "compute.googleapis.com/projects/{project}/regions/{region}/subnetworks/{id}";

constexpr std::string_view kAnyAddress = "0.0.0.0/0";

struct IpRange {
  std::uint64_t first = 0;
  std::uint64_t size = 0;  // 0 if the text was no IPv4 range

  explicit IpRange(std::string_view text) {
    const auto parts = split(text, '/');
    const std::int64_t length = parts.size() == 2 ? parse_integer(parts[1]).value_or(-1) : -1;
    in_addr address{};
    if (length < 0 || length > 32 || inet_pton(AF_INET, std::string(parts[0]).c_str(), &address) != 1) return;
    first = ntohl(address.s_addr);
    size = std::uint64_t{1} << (32 - length);
    if (first % size != 0) size = 0;
  }

  bool holds(const IpRange& other) const { return first <= other.first && other.first + other.size <= first + size; }
  std::string at(std::uint64_t offset) const {
    const std::uint64_t ip = first + offset;
    return fmt::format("{}.{}.{}.{}", ip >> 24U, ip >> 16U & 255U, ip >> 8U & 255U, ip & 255U);
  }
};

// Every project is taken to have the network that a new one comes with.
Verdict check_network_exists(const Subject& subject, const json::object& resource) {
  const std::string_view network = text_at(resource, "network");
  return network.ends_with("/default") ? Verdict() : check_linked(subject, kNetworkType, network);
}

void complete_network(const Subject& subject, json::object& network) {
  add_identity(subject, network, "network");
  if (!exists(subject) && subject.request.action == Action::kCreate &&
      !subject.request.body.contains("autoCreateSubnetworks")) {
    network.emplace("IPv4Range", "10.240.0.0/16");
    network.emplace("gatewayIPv4", "10.240.0.1");
  }
  if (network.contains("enableUlaInternalIpv6")) network.emplace("internalIpv6Range", "fd20:1:2:0:0:0:0:0/48");
}

void hide_usual_mtu(const Subject& /*subject*/, json::object& network) {
  if (integer_at(network, "mtu") == 1460) network.erase("mtu");
}

Verdict check_network(const Subject& subject, const json::object& network) {
  const std::int64_t mtu = integer_at(network, "mtu");
  if (mtu != 0 && (mtu < 1300 || mtu > 8896)) return invalid("mtu must be from 1300 to 8896");
  if (subject.before.contains("enableUlaInternalIpv6") && !network.contains("enableUlaInternalIpv6")) {
    return invalid("enableUlaInternalIpv6 cannot be turned off");
  }
  return {};
}

void add_default_route(const Subject& subject, const json::object& /*network*/) {
  if (exists(subject)) return;
  const std::string name = fmt::format("{}/global/routes/default-route-{:016x}", leading_segments(subject.name, 2),
                                       stable_hash(subject.name));
  amend(other(subject, kRouteType, name),
        {{"network", full_link(subject, subject.name)},
         {"destRange", kAnyAddress},
         {"nextHopGateway", full_link(subject, "global/gateways/default-internet-gateway")}});
}

Verdict check_network_unused(const Subject& subject) {
  return check_unused(subject, subject.name,
                      {{kSubnetworkType, "network"},
                       {kFirewallType, "network"},
                       {kAddressType, "network"},
                       {kVmType, "networkInterfaces"}});
}

void delete_routes(const Subject& subject) {
  for (const json::value& route : users_of(subject, subject.name, {{kRouteType, "network"}})) {
    erase(other(subject, kRouteType, name_in(route.get_string())));
  }
}

void complete_route(const Subject& subject, json::object& route) {
  add_identity(subject, route, "route", {"network", "nextHopGateway"});
}

// By their names. The primary one has none.
std::map<std::string_view, std::string_view> ranges_of(const json::object& subnetwork) {
  std::map<std::string_view, std::string_view> ranges;
  if (subnetwork.contains("ipCidrRange")) ranges[""] = text_at(subnetwork, "ipCidrRange");
  const json::value* secondary = subnetwork.if_contains("secondaryIpRanges");
  if (secondary == nullptr || !secondary->is_array()) return ranges;
  for (const json::value& range : secondary->get_array()) {
    if (const auto* fields = range.if_object()) ranges[text_at(*fields, "rangeName")] = text_at(*fields, "ipCidrRange");
  }
  return ranges;
}

// The sandbox has no internal ranges, so it makes up what one holds.
void resolve_reserved_range(json::object& holder) {
  const std::string range = name_in(text_at(holder, "reservedInternalRange"));
  if (range.empty()) return;
  holder["reservedInternalRange"] = "https://networkconnectivity.googleapis.com/v1/" + range;
  holder.emplace("ipCidrRange", fmt::format("172.16.{}.0/24", stable_hash(range) % 256));
}

void complete_subnetwork(const Subject& subject, json::object& subnetwork) {
  add_identity(subject, subnetwork, "subnetwork", {"network"});
  resolve_reserved_range(subnetwork);
  if (json::value* ranges = subnetwork.if_contains("secondaryIpRanges"); ranges != nullptr && ranges->is_array()) {
    for (json::value& range : ranges->get_array()) {
      if (range.is_object()) resolve_reserved_range(range.get_object());
    }
  }
  subnetwork.emplace("state", "READY");
  if (const IpRange range(text_at(subnetwork, "ipCidrRange")); range.size > 0) {
    subnetwork.emplace("gatewayAddress", range.at(1));
  }
  const std::string_view access = text_at(subnetwork, "ipv6AccessType");
  if (access == "INTERNAL") subnetwork.emplace("internalIpv6Prefix", "fd20:1:2:3:0:0:0:0/64");
  if (access == "EXTERNAL") subnetwork.emplace("externalIpv6Prefix", "2001:db8:2:3:0:0:0:0/64");
  json::object& logs = object_at(subnetwork, "logConfig");
  if (logs.emplace("enable", false).first->value() != json::value(true)) return;
  logs.emplace("aggregationInterval", "INTERVAL_5_SEC");
  logs.emplace("flowSampling", 0.5);
  logs.emplace("metadata", "EXCLUDE_ALL_METADATA");
}

Verdict check_range_changes(const json::object& before, const json::object& after) {
  const auto old = ranges_of(before);
  bool adds = false;
  std::size_t kept = 0;
  for (const auto& [name, range] : ranges_of(after)) {
    const auto twin = old.find(name);
    adds = adds || twin == old.end();
    if (twin == old.end()) continue;
    ++kept;
    if (name.empty() && !IpRange(range).holds(IpRange(twin->second))) return invalid("ipCidrRange can only grow");
    if (!name.empty() && range != twin->second) return invalid(fmt::format("the range {} cannot change", name));
  }
  return adds && kept < old.size() ? invalid("one call cannot both add and remove secondary ranges") : Verdict();
}

Verdict check_subnetwork(const Subject& subject, const json::object& subnetwork) {
  if (Verdict verdict = check_network_exists(subject, subnetwork); !verdict) return verdict;
  const std::string_view stack = text_at(subnetwork, "stackType");
  if (stack != "IPV4_ONLY" && !subnetwork.contains("ipv6AccessType")) return invalid("IPv6 needs an ipv6AccessType");
  if (stack != "IPV6_ONLY" && !subnetwork.contains("ipCidrRange")) return invalid("ipCidrRange is required");
  std::vector<std::string_view> taken;
  for (const json::value& peer :
       users_of(subject, name_in(text_at(subnetwork, "network")), {{kSubnetworkType, "network"}})) {
    if (name_in(peer.get_string()) == subject.name) continue;
    for (const auto& pair : ranges_of(*linked(subject, kSubnetworkType, peer.get_string())))
      taken.push_back(pair.second);
  }
  for (const auto& [name, text] : ranges_of(subnetwork)) {
    const IpRange range(text);
    if (range.size == 0) return invalid(fmt::format("\"{}\" is not an IPv4 range", text));
    for (const std::string_view rival : taken) {
      if (range.holds(IpRange(rival)) || IpRange(rival).holds(range)) {
        return invalid(fmt::format("{} overlaps {} in the same network", text, rival));
      }
    }
    taken.push_back(text);
  }
  return check_range_changes(subject.before, subnetwork);
}

Verdict check_subnetwork_unused(const Subject& subject) {
  return check_unused(subject, subject.name, {{kAddressType, "subnetwork"}, {kVmType, "networkInterfaces"}});
}

std::string pick_address(const Subject& subject, const json::object& address) {
  const std::uint64_t pick = stable_hash(subject.name);
  if (text_at(address, "ipVersion") == "IPV6") return fmt::format("2001:db8:{:x}::", pick % 0xffff + 1);
  const json::object* subnetwork = linked(subject, kSubnetworkType, text_at(address, "subnetwork"));
  IpRange range(subnetwork != nullptr ? text_at(*subnetwork, "ipCidrRange") : "");
  if (range.size < 8) range = IpRange(text_at(address, "addressType") == "INTERNAL" ? "10.0.0.0/9" : "198.18.0.0/15");
  if (address.contains("prefixLength")) return range.at(pick % range.size & ~std::uint64_t{0xffff});
  return range.at(2 + pick % (range.size - 4));
}

void complete_address(const Subject& subject, json::object& address) {
  add_identity(subject, address, "address", {"network", "subnetwork", "ipCollection"});
  if (subject.request.action == Action::kCreate) address.erase("labels");
  address.emplace("status", "RESERVED");
  address.emplace("networkTier", "PREMIUM");
  if (text_at(address, "addressType") == "INTERNAL") address.emplace("purpose", "GCE_ENDPOINT");
  if (!address.contains("address")) address["address"] = pick_address(subject, address);
}

Verdict check_address(const Subject& subject, const json::object& address) {
  if (exists(subject)) return {};
  if (subject.name.contains("/zones/")) return invalid("an address lies in no zone");
  // A network in auto mode has a subnetwork of its own name in every region.
  const std::string_view subnetwork = text_at(address, "subnetwork");
  const std::string_view id = subnetwork.substr(subnetwork.rfind('/') + 1);
  const json::object* network =
      linked(subject, kNetworkType, fmt::format("{}/global/networks/{}", leading_segments(subject.name, 2), id));
  if (id == "default" || (network != nullptr && network->contains("autoCreateSubnetworks"))) return {};
  const Verdict verdict = check_linked(subject, kSubnetworkType, subnetwork);
  return verdict ? check_network_exists(subject, address) : verdict;
}

void show_address(const Subject& subject, json::object& address) {
  json::array users = users_of(subject, text_at(address, "address"), {{kVmType, "networkInterfaces"}});
  if (users.empty()) return;
  address["status"] = "IN_USE";
  address["users"] = std::move(users);
}

Verdict check_address_unused(const Subject& subject) {
  return check_unused(subject, text_at(subject.before, "address"), {{kVmType, "networkInterfaces"}});
}

void complete_firewall(const Subject& subject, json::object& rule) {
  rule.emplace("network", "global/networks/default");
  add_identity(subject, rule, "firewall", {"network"});
  if (text_at(rule, "direction") == "EGRESS") {
    rule.emplace("destinationRanges", json::array{kAnyAddress});
  } else if (!rule.contains("sourceTags") && !rule.contains("sourceServiceAccounts")) {
    rule.emplace("sourceRanges", json::array{kAnyAddress});
  }
  if (value_at(rule, "logConfig.enable") != nullptr)
    object_at(rule, "logConfig").emplace("metadata", "INCLUDE_ALL_METADATA");
}

Verdict check_firewall(const Subject& subject, const json::object& rule) {
  if (rule.contains("allowed") == rule.contains("denied")) return invalid("a rule has either allowed or denied");
  if (exists(subject) && rule.contains("allowed") != subject.before.contains("allowed")) {
    return invalid("a rule cannot change its action");
  }
  const std::int64_t priority = integer_at(rule, "priority");
  if (priority < 0 || priority > 65535) return invalid("priority must be from 0 to 65535");
  if ((rule.contains("sourceTags") || rule.contains("targetTags")) &&
      (rule.contains("sourceServiceAccounts") || rule.contains("targetServiceAccounts"))) {
    return invalid("a rule cannot have both tags and service accounts");
  }
  return check_network_exists(subject, rule);
}

}  // namespace

RuleBook network_rules() {
  RuleBook book;
  book[kNetworkType] = {.complete = complete_network,
                        .check_write = check_network,
                        .on_write = add_default_route,
                        .check_delete = check_network_unused,
                        .on_delete = delete_routes,
                        .show = hide_usual_mtu};
  // The filter is taken and not applied, so a caller that leans on it alone is found out.
  book[kRouteType] = {.query = {"filter"}, .complete = complete_route, .check_write = check_network_exists};
  book[kSubnetworkType] = {
      .complete = complete_subnetwork, .check_write = check_subnetwork, .check_delete = check_subnetwork_unused};
  book[kSubnetworkType].tokens["fingerprint"] = {};
  book[kAddressType] = {.query = {"requestId"},
                        .complete = complete_address,
                        .check_write = check_address,
                        .check_delete = check_address_unused,
                        .show = show_address};
  book[kFirewallType] = {.complete = complete_firewall, .check_write = check_firewall};
  return book;
}

}  // namespace kedge::sandbox::compute
