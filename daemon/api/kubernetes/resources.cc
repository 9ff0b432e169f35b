#include "daemon/api/kubernetes/resources.h"

#include <fmt/format.h>

#include <algorithm>

namespace kedge::kubernetes {
namespace {

std::vector<Resource> local_resources() {
  return {{"", "v1", std::string(kEventKind), "events", true, {"ev"}},
          {"", "v1", std::string(kNamespaceKind), "namespaces", false, {"ns"}},
          {"", "v1", std::string(kSecretKind), "secrets", true},
          {"gcp.crossplane.io", "v1beta1", std::string(kProviderConfigKind), "providerconfigs", false}};
}

void add_versions(const Kind& kind, std::vector<Resource>& resources) {
  const auto& file = kind.file();
  const std::vector<std::string> short_names(file.short_names().begin(), file.short_names().end());
  for (const auto& version : file.versions())
    resources.push_back({file.group(), version, file.kind(), file.plural(), !kind.is_crossplane(), short_names, &kind});
}

// It loads no kind but the one that is named.
std::optional<Resource> resource_at(const Catalog& catalog, const std::string& root, const std::string& plural) {
  auto candidates = local_resources();
  if (const auto* kind = root == "api/v1" ? nullptr : catalog.find(catalog.resolve(plural)))
    add_versions(*kind, candidates);
  for (auto& resource : candidates) {
    if (resource.plural == plural && resource.root() == root) return std::move(resource);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Resource> resources_of(const Catalog& catalog) {
  auto resources = local_resources();
  for (const auto& name : catalog.names()) add_versions(*catalog.find(name), resources);
  return resources;
}

std::optional<Address> address_of(const Catalog& catalog, std::span<const std::string> path) {
  const std::size_t prefix = path.front() == "api" ? 2 : 3;
  const auto is_no_name = [](const std::string& segment) { return segment.empty() || segment.contains('/'); };
  if (path.size() <= prefix || std::ranges::any_of(path, is_no_name)) return std::nullopt;
  const auto root = fmt::to_string(fmt::join(path.first(prefix), "/"));
  path = path.subspan(prefix);
  Key key;
  if (path.size() > 2 && path.front() == "namespaces") {
    key.space = path[1];
    path = path.subspan(2);
  }
  auto resource = resource_at(catalog, root, path.front());
  if (!resource || path.size() > 2) return std::nullopt;
  key.kind = resource->kind;
  if (path.size() == 2) key.name = path[1];
  if (resource->is_namespaced ? key.space.empty() && !key.name.empty() : !key.space.empty()) return std::nullopt;
  return Address{std::move(*resource), std::move(key)};
}

}  // namespace kedge::kubernetes
