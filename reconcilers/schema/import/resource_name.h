#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include "reconcilers/schema/import/discovery.h"

namespace kedge::importing {

// What the manifest can say of where a resource lies. It settles what the API leaves open.
struct Placement {
  std::string root = "projects";  // for an API that takes any parent
  bool in_any_scope = false;      // Global, regional and zonal collections of one type make one kind.
};

// Where the resources of one collection lie, as the URL of their `get` shows.
class ResourceName {
 public:
  static std::expected<ResourceName, std::string> of(const json::object& get, const Placement& placement);

  // What stands between the API's servicePath and the name: "v1/".
  const std::string& prefix() const { return prefix_; }
  // "projects/{project}/topics/{id}"
  const std::string& text() const { return text_; }
  // The same with {scope} for "global", a region or a zone.
  std::string scoped() const;
  // "topics"
  std::string collection() const;

  // The method's path as a kind file gives it, "{name}:verb" or "{collection}"; nothing if it lies elsewhere.
  std::optional<std::string> path_of(const json::object& method) const;

 private:
  std::string prefix_;
  std::string text_;
  std::string outline_;  // the URL, with nothing in its holes
};

// Names each hole after the collection before it: "projects/*/keyRings/[x]" gives
// "projects/{project}/keyRings/{keyRing}".
std::string with_named_holes(std::string_view name);

}  // namespace kedge::importing
