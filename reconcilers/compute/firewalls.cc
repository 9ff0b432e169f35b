#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "reconcilers/compute/families.h"
#include "reconcilers/schema/text.h"

namespace kedge::compute {
namespace {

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
    auto protocol = lower(text_in(&entry, protocol_key));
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
    return ComputeFamily::finish(context, diff, request);
  }
};

}  // namespace

const Family& firewall_family() {
  static const Firewall kFamily;
  return kFamily;
}

}  // namespace kedge::compute
