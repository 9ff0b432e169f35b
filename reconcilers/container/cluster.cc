#include <algorithm>

#include "reconcilers/container/gke_family.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

class GkeCluster : public GkeFamily {
 public:
  GkeCluster()
      : GkeFamily({.node_config = "nodeConfig",
                   .versions = {"currentMasterVersion", "currentNodeVersion"},
                   .switches = {"authenticatorGroupsConfig", kAuthorizedNetworks}}) {}

  void rewrite(json::object& spec) const override {
    GkeFamily::rewrite(spec);
    take_old_name(spec, "enableBinaryAuthorization", "binaryAuthorization.enabled");
    take_old_name(spec, "workloadIdentityConfig.identityNamespace", "workloadIdentityConfig.workloadPool");
  }

  void to_view(const Context& context, json::object& resource) const override {
    // The cluster's own fields show whichever pool is first or oldest, and a manifest means the default pool.
    const auto pool = object_of(default_pool(resource));
    if (const auto* config = find(pool, "config")) resource["nodeConfig"] = *config;
    if (const auto* version = find(pool, "version")) resource["currentNodeVersion"] = *version;
    resource["networkingMode"] = is_true(find(resource, "ipAllocationPolicy.useIpAliases")) ? "VPC_NATIVE" : "ROUTES";
    GkeFamily::to_view(context, resource);
  }

  // The API wants the zone of a zonal cluster among those of its nodes, and manifests leave it out.
  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    GkeFamily::prepare(context, live, desired, ownership);
    // Without them every address could reach the control plane. `protects` would also keep each field within.
    if (!find(desired, kNetworksInSpec))
      std::erase_if(ownership.owned, [](const std::string& path) { return covers(kNetworksInSpec, path); });
    const auto& location = context.identity.parameters.at("location");
    auto zones = array_of(find(desired, "spec.nodeLocations"));
    if (zones.empty() || std::ranges::count(location, '-') < 2 || std::ranges::count(zones, json::value(location)) > 0)
      return;
    zones.emplace_back(location);
    put(desired, "spec.nodeLocations", std::move(zones));
  }

  void judge(const Context& context, const json::object* live, Diff& diff) const override {
    GkeFamily::judge(context, live, diff);
    const bool lacks_pool = live && (!default_pool(*live) || context.obligations.contains(kObligation));
    const bool lacks_ip = live && has_no_ip_endpoints(diff.resource);
    std::erase_if(diff.differences, [&](const Difference& difference) {
      const auto& field = difference.api_field;
      if (covers("nodeConfig", field) || field == "currentNodeVersion") return lacks_pool;
      return lacks_ip && (field == "enablePrivateEndpoint" || covers(kIpEndpoints, field)) && field != kIpEnabled;
    });
    for (auto& difference : diff.differences) {
      if (covers(kPodRanges, difference.api_field)) difference.api_field = kPodRanges;
    }
  }

  Writes create(Context& context, const Diff& diff) const override {
    auto completed = diff;
    auto& cluster = completed.resource;
    const bool is_autopilot = is_true(find(cluster, "autopilot.enabled"));
    if (!is_autopilot) add_default_scopes(context, cluster);
    if (const auto mode = text_at(cluster, "networkingMode"); mode == "ROUTES") {
      put(cluster, "ipAllocationPolicy.useRoutes", true);
    } else if (!mode.empty() || find(context.desired, "spec.ipAllocationPolicy")) {
      put(cluster, "ipAllocationPolicy.useIpAliases", true);
    }
    // A range for the control plane is taken only with the older flag beside it.
    if (find(cluster, "privateClusterConfig") && is_true(find(cluster, "networkConfig.defaultEnablePrivateNodes")))
      put(cluster, "privateClusterConfig.enablePrivateNodes", true);
    if (has_no_ip_endpoints(cluster)) {
      cluster.erase("enablePrivateEndpoint");
      put(cluster, kIpEndpoints, json::object{{"enabled", false}});
    }
    auto intents = GkeFamily::create(context, completed);
    if (intents && !is_autopilot && context.directs("remove-default-node-pool"))
      intents->front().add_obliges(kObligation);
    return intents;
  }

  Intents oblige(Context& context, const json::object& live, const Diff* /*diff*/) const override {
    if (text_at(live, "status") != "RUNNING") return {};
    if (!default_pool(live)) {
      context.obligations.erase(kObligation);
      return {};
    }
    return {intent_of(
        context,
        {.method = call_labelled(context.kind, "deleteDefaultPool"), .live = &live, .witnesses = {"nodePools"}})};
  }

 private:
  static constexpr const char* kObligation = "delete the default node pool";
  static constexpr const char* kIpEndpoints = "controlPlaneEndpointsConfig.ipEndpointsConfig";
  static constexpr const char* kIpEnabled = "controlPlaneEndpointsConfig.ipEndpointsConfig.enabled";
  static constexpr const char* kAuthorizedNetworks =
      "controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig";
  static constexpr const char* kNetworksInSpec = "spec.masterAuthorizedNetworksConfig";
  static constexpr const char* kPodRanges = "ipAllocationPolicy.additionalPodRangesConfig";

  bool adjust(Request& request) const override {
    auto& body = *request.body;
    const auto& field = request.method.fields(0);
    if (field == kPodRanges) add_or_remove_pod_ranges(request);
    if (has_no_ip_endpoints(body)) put(body, kIpEndpoints, json::object{{"enabled", false}});
    // Enforcement starts after its add-on, and stops before it.
    return field == "networkPolicy" && !is_true(find(body, "networkPolicy.enabled"));
  }

  // An update either adds ranges or removes some. Those to remove wait for the next decision.
  static void add_or_remove_pod_ranges(Request& request) {
    const auto only_in = [](const json::object& these, const json::object& those) {
      const auto path = joined({kPodRanges, ".podRangeNames"});
      json::array names;
      for (const auto& name : array_of(find(these, path))) {
        if (std::ranges::count(array_of(find(those, path)), name) == 0) names.push_back(name);
      }
      return names;
    };
    const auto added = only_in(*request.body, *request.live);
    const auto removed = only_in(*request.live, *request.body);
    const std::string key = added.empty() ? "removedAdditionalPodRangesConfig" : "additionalPodRangesConfig";
    request.mask.clear();
    request.body->clear();
    put(*request.body, "update." + key + ".podRangeNames", added.empty() ? removed : added);
  }

  static const json::value* default_pool(const json::object& cluster) {
    const auto& pools = array_of(find(cluster, "nodePools"));
    const auto* found =
        std::ranges::find_if(pools, [](const json::value& pool) { return text_in(&pool, "name") == "default-pool"; });
    return found == pools.end() ? nullptr : found;
  }

  // The other settings of the IP endpoints then mean nothing.
  static bool has_no_ip_endpoints(const json::object& cluster) {
    const auto* enabled = find(cluster, kIpEnabled);
    return enabled && !is_true(enabled);
  }

  static void take_old_name(json::object& spec, std::string_view old_path, std::string_view path) {
    if (const auto* value = find(spec, old_path); value && !find(spec, path)) put(spec, path, json::value(*value));
  }
};

}  // namespace

const Family& gke_cluster_family() {
  static const GkeCluster kFamily;
  return kFamily;
}

}  // namespace kedge
