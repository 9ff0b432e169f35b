// Kubernetes Engine. A cluster's default pool is kept within the cluster, as `nodeConfig` and an item of `nodePools`.
#include <fmt/format.h>

#include <algorithm>

#include "ops/sandbox/document.h"
#include "ops/sandbox/rules.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kGkeClusterType =
    "container.googleapis.com/projects/{project}/locations/{location}/clusters/{id}";
constexpr std::string_view kGkePoolType =
    "container.googleapis.com/projects/{project}/locations/{location}/clusters/{cluster}/nodePools/{id}";
constexpr std::string_view kGkeDefaultVersion = "1.30.5-gke.1000";
constexpr std::string_view kGkePodRanges = "ipAllocationPolicy.additionalPodRangesConfig.podRangeNames";

json::array gke_items_at(const json::object& document, std::string_view path) {
  const json::value* value = value_at(document, path);
  return value != nullptr && value->is_array() ? value->get_array() : json::array();
}

// A prefix or an alias stands for one whole version.
void settle_gke_version(json::object& resource, std::string_view key, std::string fallback) {
  std::string version(text_at(resource, key));
  if (!version.contains('.')) version = std::move(fallback);
  if (std::ranges::count(version, '.') == 1) version += ".5";
  if (!version.contains("-gke.")) version += "-gke.1000";
  resource[key] = version;
}

// "/20" asks for any range of that size.
void settle_gke_range(json::object& resource, std::string_view path, std::string_view start) {
  if (const auto range = text_at(resource, path); range.starts_with('/'))
    place_at(resource, path) = fmt::format("{}{}", start, range);
}

void complete_gke_cluster(const Subject& subject, json::object& after) {
  settle_gke_version(after, "currentMasterVersion", std::string(kGkeDefaultVersion));
  settle_gke_version(after, "currentNodeVersion", std::string(text_at(after, "currentMasterVersion")));
  if (exists(subject)) return;
  settle_gke_range(after, "ipAllocationPolicy.clusterIpv4CidrBlock", "10.112.0.0");
  settle_gke_range(after, "ipAllocationPolicy.servicesIpv4CidrBlock", "10.120.0.0");
  if (!is_on(after, "ipAllocationPolicy.useRoutes")) place_at(after, "ipAllocationPolicy.useIpAliases") = true;
  after["nodePools"].emplace_array().push_back(json::object{{"name", "default-pool"}});
  after["endpoint"] = "203.0.113.7";
  after["selfLink"] = "https://container.googleapis.com/v1beta1/" + subject.name;
}

void complete_gke_pool(const Subject& subject, json::object& after) {
  settle_gke_version(after, "version", std::string(kGkeDefaultVersion));
  settle_gke_range(after, "networkConfig.podIpv4CidrBlock", "10.92.0.0");
  after["selfLink"] = "https://container.googleapis.com/v1beta1/" + subject.name;
}

Verdict check_gke_default_pool(const Subject& subject) {
  if (!gke_items_at(subject.before, "nodePools").empty()) return {};
  return not_found(subject.name + "/nodePools/default-pool");
}

Answer update_gke_cluster(const Subject& subject) {
  const json::object& body = subject.request.body;
  if (body.contains("nodeConfig") || body.contains("currentNodeVersion")) {
    if (const Verdict verdict = check_gke_default_pool(subject); !verdict) return std::unexpected(verdict.error());
  }
  const auto added = gke_items_at(body, kGkePodRanges);
  const auto removed = gke_items_at(body, "update.removedAdditionalPodRangesConfig.podRangeNames");
  if (added.empty() && removed.empty()) return standard(subject, body);
  json::array names = added;
  for (const auto& name : gke_items_at(subject.before, kGkePodRanges)) {
    if (std::ranges::count(added, name) + std::ranges::count(removed, name) == 0) names.push_back(name);
  }
  json::object after = subject.before;
  place_at(after, kGkePodRanges) = std::move(names);
  return save(subject, std::move(after));
}

Answer delete_gke_default_pool(const Subject& subject) {
  if (const Verdict verdict = check_gke_default_pool(subject); !verdict) return std::unexpected(verdict.error());
  json::object after = subject.before;
  for (const auto* key : {"nodePools", "nodeConfig", "initialNodeCount"}) after.erase(key);
  return save(subject, std::move(after));
}

}  // namespace

RuleBook container_rules() {
  RuleBook book;
  Rules& cluster = book[kGkeClusterType];
  cluster.complete = complete_gke_cluster;
  cluster.methods = {{"update", update_gke_cluster}, {"deleteDefaultPool", delete_gke_default_pool}};
  Rules& pool = book[kGkePoolType];
  pool.parent = kGkeClusterType;
  pool.complete = complete_gke_pool;
  return book;
}

}  // namespace kedge::sandbox
