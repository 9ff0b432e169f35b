#include <algorithm>

#include "reconcilers/bigtable/families.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/schema/path.h"

namespace kedge::bigtable {
namespace {

constexpr std::string_view kAnyCluster = "multiClusterRoutingUseAny";
constexpr std::string_view kClusterIds = "multiClusterRoutingClusterIds";
constexpr std::string_view kOneCluster = "singleClusterRouting";
constexpr std::string_view kStandard = "standardIsolation";
constexpr std::string_view kDataBoost = "dataBoostIsolationReadOnly";

json::object default_isolation() { return {{"priority", "PRIORITY_HIGH"}}; }

bool routes_to_any(const json::object& spec) {
  return is_true(find(spec, kAnyCluster)) || !array_of(find(spec, kClusterIds)).empty();
}

// A profile always has one way of routing and one of isolation. To set one is what clears the other.
class AppProfiles : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    const auto& spec = object_of(find(manifest, "spec"));
    const auto* any = find(spec, kAnyCluster);
    const bool to_one = find(spec, kOneCluster) != nullptr;
    if (to_one && routes_to_any(spec)) {
      problems.error("spec.singleClusterRouting", "a profile routes to one cluster or to many; give only one of them");
    } else if (any && !is_true(any) && !to_one) {
      problems.error("spec.multiClusterRoutingUseAny", "is false, so give spec.singleClusterRouting");
    }
    if (find(spec, kStandard) && find(spec, kDataBoost)) {
      problems.error("spec.dataBoostIsolationReadOnly", "cannot go with spec.standardIsolation; give only one of them");
    }
  }

  void to_view(const Context& /*context*/, json::object& resource) const override {
    resource["routesToAny"] = resource.contains(kAnyCluster);
    if (!resource.contains(kDataBoost)) resource.emplace(kStandard, default_isolation());
  }

  void to_api(const Context& context, json::object& resource) const override {
    const bool is_switched_to_one =
        resource.contains(kOneCluster) && find(context.desired, "spec.singleClusterRouting");
    if (is_true(find(resource, "routesToAny")) && !is_switched_to_one) resource.emplace(kAnyCluster, json::object());
    if (resource.contains(kStandard) && !find(resource, "standardIsolation.priority"))
      resource[kStandard] = default_isolation();
  }

  void prepare(const Context& /*context*/, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    auto& spec = spec_in(desired);
    let_go(ownership, child_path("spec", kAnyCluster));
    if (routes_to_any(spec)) {
      spec[kAnyCluster] = true;
    } else {
      spec.erase(kAnyCluster);
      spec.erase(kClusterIds);
      let_go(ownership, child_path("spec", kClusterIds));
    }
    if (!spec.contains(kOneCluster)) let_go(ownership, child_path("spec", kOneCluster));
    // The object itself cannot go. Its priority, if that was ours, goes back to the default.
    ownership.owned.erase(child_path("spec", kStandard));
    if (live && live->contains(kStandard) && !spec.contains(kDataBoost) &&
        ownership.owned.contains("spec.standardIsolation.priority")) {
      spec.emplace(kStandard, json::object());
    }
  }

  pb::Intent finish(const Context& context, const Diff& diff, Request& request) const override {
    // The mask names only the one of each pair that is set.
    if (std::erase(request.mask, kDataBoost) > 0) {
      const auto kept = diff.resource.contains(kDataBoost) ? kDataBoost : kStandard;
      std::erase(request.mask, kStandard);
      request.mask.emplace_back(kept);
      request.body->emplace(kept, default_isolation());
    }
    std::erase(request.mask, request.body->contains(kOneCluster) ? kAnyCluster : kOneCluster);
    return intent_of(context, request);
  }

  Writes remove(Context& context, const json::object& live) const override {
    // Every instance has this profile, and the API does not delete it.
    return context.identity.parameters.at("id") == "default" ? Intents() : Family::remove(context, live);
  }
};

}  // namespace

const Family& app_profile_family() {
  static const AppProfiles kFamily;
  return kFamily;
}

}  // namespace kedge::bigtable
