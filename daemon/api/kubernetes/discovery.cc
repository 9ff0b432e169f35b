#include "daemon/api/kubernetes/discovery.h"

#include <algorithm>
#include <map>

#include "daemon/api/exchange.h"
#include "daemon/api/kubernetes/resources.h"
#include "daemon/engine/version.h"
#include "reconcilers/schema/text.h"

namespace kedge::kubernetes {
namespace {

// Clients compare this with their own release, so it is that of the protocol, with kedge's own after it.
json::object version() {
  return {{"major", "1"},
          {"minor", "34"},
          {"gitVersion", std::string("v1.34.0+kedge-").append(this_version().version())},
          {"platform", "linux"},
          // Generated clients demand these.
          {"gitCommit", ""},
          {"gitTreeState", ""},
          {"buildDate", ""},
          {"goVersion", ""},
          {"compiler", ""}};
}

std::map<std::string, json::object> groups_of(const std::vector<Resource>& resources) {
  std::map<std::string, json::object> groups;
  for (const auto& resource : resources) {
    if (resource.group.empty()) continue;
    const json::value version = {{"groupVersion", resource.api_version()}, {"version", resource.version}};
    auto& group = groups[resource.group];
    if (group.empty()) group = {{"name", resource.group}, {"versions", json::array()}, {"preferredVersion", version}};
    auto& versions = group["versions"].get_array();
    if (std::ranges::count(versions, version) > 0) continue;
    const bool is_riper =
        text_at(group, "preferredVersion.version").contains("alpha") && !resource.version.contains("alpha");
    versions.insert(is_riper ? versions.begin() : versions.end(), version);
    group["preferredVersion"] = versions.front();
  }
  return groups;
}

json::object entry_of(const Resource& resource) {
  json::object entry = {{"name", resource.plural},
                        {"singularName", lower(resource.kind)},
                        {"namespaced", resource.is_namespaced},
                        {"kind", resource.kind}};
  entry["verbs"] = resource.is_event() ? json::array{"get", "list", "watch"}
                                       : json::array{"create", "delete", "get", "list", "patch", "update", "watch"};
  if (!resource.short_names.empty())
    entry["shortNames"] = json::array(resource.short_names.begin(), resource.short_names.end());
  if (resource.definition) entry["categories"].emplace_array().emplace_back("gcp");
  return entry;
}

HttpResponse as(std::string_view kind, json::object body) {
  body["kind"] = kind;
  body["apiVersion"] = "v1";
  return json_response(body);
}

}  // namespace

std::optional<HttpResponse> discover(const Catalog& catalog, const std::string& path) {
  if (path == "version") return json_response(version());
  if (path == "api")
    return as("APIVersions",
              {{"versions", json::array(1, json::string("v1"))}, {"serverAddressByClientCIDRs", json::array()}});
  if (!path.starts_with("api") || std::ranges::count(path, '/') > 2) return std::nullopt;
  const auto resources = resources_of(catalog);
  json::array entries;
  for (auto& [name, group] : groups_of(resources)) {
    if (path.starts_with("apis/") && path.substr(5) == name) return as("APIGroup", std::move(group));
    if (path == "apis") entries.push_back(std::move(group));
  }
  if (path == "apis") return as("APIGroupList", {{"groups", std::move(entries)}});
  for (const auto& resource : resources) {
    if (resource.root() == path) entries.push_back(entry_of(resource));
  }
  if (entries.empty()) return std::nullopt;
  return as("APIResourceList", {{"groupVersion", path.substr(path.find('/') + 1)}, {"resources", std::move(entries)}});
}

}  // namespace kedge::kubernetes
