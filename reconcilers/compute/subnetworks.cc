#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>

#include "reconcilers/compute/families.h"
#include "reconcilers/schema/text.h"

namespace kedge::compute {
namespace {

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
    if (resource.contains("logConfig")) put(resource, "logConfig.enable", true);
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
        return text_in(&other, "rangeName") == text_in(&range, "rangeName");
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
    return ComputeFamily::finish(context, diff, request);
  }
};

}  // namespace

const Family& subnetwork_family() {
  static const Subnetwork kFamily;
  return kFamily;
}

}  // namespace kedge::compute
