// Networks, subnetworks, addresses and firewall rules.
#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "reconcilers/compute/compute_family.h"
#include "reconcilers/schema/text.h"

namespace kedge::compute {
namespace {

constexpr std::string_view kEverywhere = "0.0.0.0/0";

class Network : public ComputeFamily {
 public:
  void look(Context& context, const Search& search, Look& look) const override {
    Family::look(context, search, look);
    if (look.is_present() && context.obligations.contains(kObligation)) list_default_routes(context, look);
  }

  Writes create(Context& context, const Diff& diff) const override {
    auto intents = Family::create(context, diff);
    if (intents && is_true(find(context.desired, "spec.deleteDefaultRoutesOnCreate"))) {
      intents->front().add_obliges(std::string(kObligation));
    }
    return intents;
  }

  Intents oblige(Context& context, const json::object& live, const Diff* /*diff*/) const override {
    const auto* routes = find(live, kRoutes);
    Intents intents;
    for (const auto& route : array_of(routes)) {
      intents.push_back(intent_of(context, {.method = call_labelled(context.kind, "deleteRoute"),
                                            .parameters = {{"route", text_of(&route)}},
                                            .live = &live,
                                            .witnesses = {std::string(kRoutes)}}));
    }
    if (routes && intents.empty()) context.obligations.erase(std::string(kObligation));
    return intents;
  }

 private:
  static constexpr std::string_view kObligation = "delete the default routes";
  static constexpr std::string_view kRoutes = "defaultRoutes";
  static constexpr std::int64_t kListingLagMs = 10'000;

  // Adds their names to the resource, unless it is too soon after the create to believe that there are none.
  static void list_default_routes(const Context& context, Look& look) {
    const auto network = text_at(look.sighting.resource, "selfLink");
    const auto url = api_url(context.kind, "projects/{project}/global/routes", look.sighting.identity.parameters);
    const auto listing = look.fetch_all("routes", with_query(url, "filter", fmt::format("network=\"{}\"", network)));
    if (look.is_absent()) look.unknown("the project's routes cannot be listed");
    if (!listing) return;
    json::array names;
    for (const auto& item : array_of(find(*listing, "items"))) {
      const auto& route = object_of(&item);
      const auto name = text_at(route, "name");
      if (relative_name(text_at(route, "network")) == relative_name(network) &&
          text_at(route, "destRange") == kEverywhere &&
          text_at(route, "nextHopGateway").ends_with("/default-internet-gateway") &&
          name.starts_with("default-route-")) {
        names.emplace_back(name);
      }
    }
    const bool is_early =
        context.last_intent().label() != "deleteRoute" && look.sighting.began_ms < context.last.time_ms + kListingLagMs;
    if (!names.empty() || !is_early) look.sighting.resource[kRoutes] = std::move(names);
  }
};

// Whether one IPv4 range holds all of another.
bool range_holds(const std::string& outer, const std::string& inner) {
  const auto parse = [](const std::string& range) -> std::optional<std::pair<std::uint64_t, std::int64_t>> {
    const auto parts = split(range, '/');
    const auto length = parts.size() == 2 ? parse_integer(parts[1]).value_or(-1) : -1;
    in_addr address{};
    if (length < 0 || length > 32 || inet_pton(AF_INET, parts[0].c_str(), &address) != 1) return std::nullopt;
    return std::pair(std::uint64_t{ntohl(address.s_addr)}, 32 - length);
  };
  const auto big = parse(outer);
  const auto small = parse(inner);
  return big && small && big->second >= small->second && big->first >> big->second == small->first >> big->second;
}

class Subnetwork : public ComputeFamily {
 public:
  void to_view(const Context& /*context*/, json::object& resource) const override {
    if (!is_true(find(resource, "logConfig.enable"))) resource.erase("logConfig");
  }

  void to_api(const Context& /*context*/, json::object& resource) const override {
    if (resource.contains("logConfig")) put(resource, split("logConfig.enable", '.'), true);
  }

  void prepare(const Context& /*context*/, const json::object* live, json::object& desired,
               Ownership& /*ownership*/) const override {
    const auto is_private = [](const std::string& purpose) {
      return purpose == "PRIVATE" || purpose == "PRIVATE_RFC_1918";
    };
    if (live && is_private(text_at(desired, "spec.purpose")) && is_private(text_at(*live, "purpose"))) {
      spec_in(desired)["purpose"] = text_at(*live, "purpose");
    }
  }

  void judge(const Context& /*context*/, const json::object* live, Diff& diff) const override {
    if (!live) return;
    for (auto& difference : diff.differences) {
      const auto& change = difference.change;
      if (change.field() == "spec.ipCidrRange" && live->contains("ipCidrRange") &&
          !range_holds(text_at(diff.resource, "ipCidrRange"), text_at(*live, "ipCidrRange"))) {
        difference.refusal = fmt::format("can only grow: {} does not hold all of {}", change.to(), change.from());
      } else if (change.field() == "spec.ipv6AccessType" && live->contains("ipv6AccessType")) {
        difference.refusal = fmt::format("is set once: it is {}, and cannot become {}", change.from(), change.to());
      } else if (difference.api_field == kSecondary && change.from() != "null" && !removes_range(difference)) {
        difference.refusal = fmt::format("cannot go from {} to {}: remove the range, apply, and then add it again",
                                         change.from(), change.to());
      }
    }
  }

  // One call may add secondary ranges or remove them, not both. Those that go may be in the way of those that come.
  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    Diff removal{.resource = diff.resource};
    auto rest = diff;
    std::ranges::copy_if(diff.differences, std::back_inserter(removal.differences), removes_range);
    std::erase_if(rest.differences, removes_range);
    json::array kept;
    for (const auto& range : array_of(find(live, kSecondary))) {
      const auto is_it = [&](const json::value& other) {
        return text_of(member(&other, "rangeName")) == text_of(member(&range, "rangeName"));
      };
      if (std::ranges::any_of(array_of(find(diff.resource, kSecondary)), is_it)) kept.push_back(range);
    }
    removal.resource[kSecondary] = std::move(kept);
    auto intents = ComputeFamily::update(context, live, removal);
    auto later = ComputeFamily::update(context, live, rest);
    if (!intents || !later) return intents ? later : intents;
    std::ranges::move(*later, std::back_inserter(*intents));
    return intents;
  }

 private:
  static constexpr std::string_view kSecondary = "secondaryIpRanges";

  static bool removes_range(const Difference& difference) {
    return difference.change.field() == "spec.secondaryIpRange" && difference.change.to() == "null";
  }

  // The API takes the settings of flow logs only beside `enable: true`.
  pb::Intent finish(const Context& context, const Diff& diff, Request& request) const override {
    auto& body = request.body ? *request.body : request.body.emplace();
    if (body.contains("logConfig")) {
      auto config = object_of(find(diff.resource, "logConfig"));
      const bool is_on = diff.resource.contains("logConfig");
      config["enable"] = is_on;
      if (is_on && find(*request.live, "logConfig.metadataFields")) config.emplace("metadataFields", json::array());
      body["logConfig"] = std::move(config);
    }
    if (request.method.fields(0) == "privateIpGoogleAccess") body.emplace("privateIpGoogleAccess", false);
    return intent_of(context, request);
  }
};

class Address : public ComputeFamily {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    if (scope_of(text_at(manifest, "spec.location")).starts_with("zones/")) {
      problems.error("spec.location", "an address lies in no zone; give a region or \"global\"");
    }
  }

 private:
  pb::Intent finish(const Context& context, const Diff& /*diff*/, Request& request) const override {
    auto method = request.method;
    method.set_request_id(context.identity.parameters.at("scope") != "global");
    return intent_of(context, {.method = method,
                               .body = request.body,
                               .differences = request.differences,
                               .live = request.live,
                               .witnesses = request.witnesses});
  }
};

// The lists that say whom a rule is about, with the ranges first. Manifests and the API have the same names for them.
// A rule in which all are empty is about every address.
std::vector<std::string> peer_lists(const json::object& rule) {
  if (text_at(rule, "direction") == "EGRESS") return {"destinationRanges"};
  return {"sourceRanges", "sourceTags", "sourceServiceAccounts"};
}

bool has_peers(const json::object& rule, const std::vector<std::string>& lists) {
  return std::ranges::any_of(lists, [&](const auto& list) { return !array_of(find(rule, list)).empty(); });
}

// What `allow` or `deny` matches, however it is split into entries.
Paths traffic_of(const json::value* entries, std::string_view protocol_key) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kProtocols = {
      {{"1", "icmp"}, {"4", "ipip"}, {"6", "tcp"}, {"17", "udp"}, {"50", "esp"}, {"51", "ah"}, {"132", "sctp"}}};
  Paths traffic;
  for (const auto& entry : array_of(entries)) {
    auto protocol = lower(text_of(member(&entry, protocol_key)));
    for (const auto& [number, name] : kProtocols) {
      if (protocol == number) protocol = name;
    }
    const auto& ports = array_of(member(&entry, "ports"));
    if (ports.empty()) traffic.insert(protocol);
    for (const auto& port : ports) traffic.insert(fmt::format("{} {}", protocol, text_of(&port)));
  }
  return traffic;
}

class Firewall : public ComputeFamily {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    const auto& spec = object_of(find(manifest, "spec"));
    const bool allows = !array_of(find(spec, "allow")).empty();
    if (allows == !array_of(find(spec, "deny")).empty()) problems.error("spec", "give either allow or deny");
    if (const auto* logs = find(spec, "enableLogging"); logs && !is_true(logs) && find(spec, "logConfig")) {
      problems.error("spec.enableLogging", "is false, but logConfig turns logging on; remove one of them");
    }
    const auto lists = peer_lists(spec);
    if (has_peers(spec, lists)) return;
    const auto advice =
        fmt::format("so the rule is about every address; if you mean that, give {}: [{}]", lists.front(), kEverywhere);
    const auto empty = std::ranges::find_if(lists, [&](const auto& list) { return find(spec, list) != nullptr; });
    if (empty != lists.end()) {
      problems.error("spec." + *empty, "is empty, " + advice);
    } else if (allows && lists.size() > 1) {
      problems.warn("spec", "names no source, " + advice);
    }
  }

  void prepare(const Context& /*context*/, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    auto& spec = spec_in(desired);
    if (spec.contains("logConfig")) spec["enableLogging"] = true;
    if (!live) return;
    if (std::ranges::count(ownership.ignored, "spec.logConfig") > 0)
      ownership.ignored.emplace_back("spec.enableLogging");
    const auto lists = peer_lists(*live);
    const auto& ranges = lists.front();
    if (spec.contains(ranges) || array_of(find(*live, ranges)) != json::array{kEverywhere}) return;
    // Sources add up, so the range that the server gave a rule without any would undo the tags that it has now.
    if (has_peers(spec, lists)) {
      spec[ranges].emplace_array();
    } else {
      ownership.owned.erase("spec." + ranges);
    }
  }

  void judge(const Context& context, const json::object* live, Diff& diff) const override {
    if (!live) return;
    std::erase_if(diff.differences, [&](const Difference& difference) {
      return (difference.api_field == "allowed" || difference.api_field == "denied") &&
             traffic_of(find(context.desired, difference.change.field()), "protocol") ==
                 traffic_of(find(*live, difference.api_field), "IPProtocol");
    });
    const auto lists = peer_lists(*live);
    const bool allows = !array_of(find(*live, "allowed")).empty();
    for (auto& difference : diff.differences) {
      if (difference.api_field == (allows ? "denied" : "allowed")) {
        difference.refusal = fmt::format("cannot be set: the rule {}, and that cannot change; make another rule",
                                         allows ? "allows" : "denies");
      } else if (std::ranges::count(lists, difference.api_field) > 0 && !has_peers(diff.resource, lists)) {
        difference.refusal =
            fmt::format("cannot go: the rule would then be about every address; if you mean that, give {}: [{}]",
                        lists.front(), kEverywhere);
      }
    }
  }

 private:
  // The API takes `metadata` only beside `enable: true`.
  pb::Intent finish(const Context& context, const Diff& diff, Request& request) const override {
    if (request.body && request.body->contains("logConfig")) {
      (*request.body)["logConfig"] = is_true(find(diff.resource, "logConfig.enable"))
                                         ? object_of(find(diff.resource, "logConfig"))
                                         : json::object{{"enable", false}};
    }
    return intent_of(context, request);
  }
};

}  // namespace

const Family* network_family(std::string_view code) {
  static const Network kNetwork;
  static const Subnetwork kSubnetwork;
  static const Address kAddress;
  static const Firewall kFirewall;
  if (code == "network") return &kNetwork;
  if (code == "subnetwork") return &kSubnetwork;
  if (code == "address") return &kAddress;
  return code == "firewall" ? &kFirewall : nullptr;
}

}  // namespace kedge::compute
