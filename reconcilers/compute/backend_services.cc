// Backend services. A manifest turns Identity-Aware Proxy on by having `iap`, where the API has a switch.
#include "reconcilers/compute/families.h"

namespace kedge::compute {
namespace {

class BackendService : public ComputeFamily {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    if (find(manifest, "spec.edgeSecurityPolicyRef") && text_at(manifest, "spec.location") != "global")
      problems.error("spec.edgeSecurityPolicyRef", "only a global backend service can have one");
    if (find(manifest, "spec.securityPolicy") && find(manifest, "spec.securityPolicyRef"))
      problems.error("spec", "give at most one of securityPolicy and securityPolicyRef");
    if (find(manifest, "spec.iap.oauth2ClientId") && find(manifest, "spec.iap.oauth2ClientIdRef"))
      problems.error("spec.iap", "give at most one of oauth2ClientId and oauth2ClientIdRef");
  }

  void to_view(const Context& context, json::object& resource) const override {
    ComputeFamily::to_view(context, resource);
    if (!is_true(find(resource, "iap.enabled"))) resource.erase("iap");
  }

  void to_api(const Context& context, json::object& resource) const override {
    ComputeFamily::to_api(context, resource);
    if (resource.contains("iap")) put(resource, "iap.enabled", true);
  }

  // Config Connector's defaults depend on the scope.
  Writes create(Context& context, const Diff& diff) const override {
    auto filled = diff;
    if (context.identity.parameters.at("scope") == "global") {
      filled.resource.emplace("connectionDraining", json::object{{"drainingTimeoutSec", kGlobalDrainingSeconds}});
    } else {
      filled.resource.emplace("loadBalancingScheme", "INTERNAL");
    }
    return ComputeFamily::create(context, filled);
  }

 private:
  static constexpr int kGlobalDrainingSeconds = 300;

  // The switch goes with each change, and a client's id with its secret.
  pb::Intent finish(const Context& context, const Diff& diff, Request& request) const override {
    if (auto* iap = request.body ? request.body->if_contains("iap") : nullptr) {
      auto settings = object_of(iap);
      settings["enabled"] = diff.resource.contains("iap");
      for (const std::string key : {"oauth2ClientId", "oauth2ClientSecret"}) {
        if (const auto* value = find(diff.resource, "iap." + key)) settings[key] = *value;
      }
      if (const auto* secret = find(context.desired, "spec.iap.oauth2ClientSecret"))
        settings.emplace("oauth2ClientSecret", *secret);
      *iap = std::move(settings);
    }
    return ComputeFamily::finish(context, diff, request);
  }
};

}  // namespace

const Family& backend_service_family() {
  static const BackendService kFamily;
  return kFamily;
}

}  // namespace kedge::compute
