#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/key.h"

namespace kedge::kubernetes {

// They are derived from the journal, and cannot be written.
inline constexpr std::string_view kEventKind = "Event";

// One version of one kind, as the API serves it.
struct Resource {
  std::string group;  // empty for Kubernetes's own
  std::string version;
  std::string kind;
  std::string plural;
  bool is_namespaced = true;
  std::vector<std::string> short_names;
  const Kind* definition = nullptr;  // null if it stands for nothing in the cloud

  std::string api_version() const { return group.empty() ? version : group + "/" + version; }
  // "api/v1" or "apis/GROUP/VERSION"
  std::string root() const { return std::string(group.empty() ? "api/" : "apis/").append(api_version()); }
  bool is_event() const { return group.empty() && kind == kEventKind; }
};

// Each kind's preferred version comes before its others.
std::vector<Resource> resources_of(const Catalog& catalog);

struct Address {
  Resource resource;
  Key key;  // The name is empty for a collection, and the namespace too for one across namespaces.
};

std::optional<Address> address_of(const Catalog& catalog, std::span<const std::string> path);

}  // namespace kedge::kubernetes
