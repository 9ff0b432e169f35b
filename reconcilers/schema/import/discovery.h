#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/document.h"

namespace kedge::importing {

// One of Google's Discovery documents, in which every type and method is well formed.
class Discovery {
 public:
  struct Resource {
    std::string path;   // "projects.topics"
    std::string place;  // "resources.projects.resources.topics"
    const json::object* methods = nullptr;

    // Empty if there is none.
    const json::object& method(std::string_view name) const { return object_of(methods->if_contains(name)); }
  };

  // The error reads "file:line: path: what is wrong".
  static std::expected<Discovery, std::string> read(Document document);

  const json::object& root() const { return document_.value.get_object(); }
  // Those that have methods.
  std::vector<Resource> resources() const;
  // The error suggests others.
  std::expected<Resource, std::string> resource(std::string_view path) const;

  // The schema that `type` refers to, or else `type` itself.
  const json::object& resolved(const json::value* type) const;
  const json::object& properties(const json::value* type) const;

  // "file:line: place: what"
  std::string fault_at(const std::string& place, std::string_view what) const;

 private:
  Document document_;
};

// The name of the schema that `type` refers to, or "".
std::string ref_of(const json::value* type);

}  // namespace kedge::importing
