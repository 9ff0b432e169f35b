#include <fmt/core.h>

#include "reconcilers/compute/families.h"

namespace kedge::compute {
namespace {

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

}  // namespace

const Family& network_family() {
  static const Network kFamily;
  return kFamily;
}

}  // namespace kedge::compute
