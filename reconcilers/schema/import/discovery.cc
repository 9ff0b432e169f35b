#include "reconcilers/schema/import/discovery.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reconcilers/schema/import/words.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/problems.h"
#include "reconcilers/schema/text.h"

namespace kedge::importing {
namespace {

constexpr std::size_t kMostSuggestions = 12;

class DiscoveryCheck {
 public:
  explicit DiscoveryCheck(const json::value& root) : schemas_(member(&root, "schemas")) {
    for (const auto* key : {"name", "rootUrl"}) {
      if (text_in(&root, key).empty()) problems.error(key, "is missing, so this is no Discovery document");
    }
    each(root, "", "schemas", &DiscoveryCheck::type);
    resource(root, "");
  }

  Problems problems;

 private:
  using Check = void (DiscoveryCheck::*)(const json::value&, const std::string&);

  bool is_mapping(const json::value& value, const std::string& path) {
    if (!value.is_object()) problems.error(path, "expected a mapping");
    return value.is_object();
  }

  void each(const json::value& owner, const std::string& path, std::string_view key, Check check) {
    const auto* all = member(&owner, key);
    if (!all) return;
    const auto here = child_path(path, key);
    if (!is_mapping(*all, here)) return;
    for (const auto& pair : all->get_object()) {
      const auto inner = child_path(here, pair.key());
      if (is_mapping(pair.value(), inner)) (this->*check)(pair.value(), inner);
    }
  }

  void inner_types(const json::value& owner, const std::string& path, std::initializer_list<const char*> keys) {
    for (const auto* key : keys) {
      const auto* inner = member(&owner, key);
      if (inner && is_mapping(*inner, child_path(path, key))) type(*inner, child_path(path, key));
    }
  }

  void type(const json::value& value, const std::string& path) {
    static constexpr std::array<std::string_view, 7> kTypes = {"string",  "object", "array", "boolean",
                                                               "integer", "number", "any"};
    const auto name = text_in(&value, "type");
    if (member(&value, "$ref")) {
      if (!member(schemas_, ref_of(&value)))
        problems.error(path, fmt::format("refers to {}, which is not among the schemas", quote(ref_of(&value))));
    } else if (std::ranges::count(kTypes, name) == 0) {
      problems.error(path, fmt::format("needs a $ref, or a type out of {}", fmt::join(kTypes, ", ")));
    } else if (name == "array" && !member(&value, "items")) {
      problems.error(path, "is an array, so it needs items");
    }
    if (const auto* values = member(&value, "enum"); values && !values->is_array())
      problems.error(path + ".enum", "expected a list");
    each(value, path, "properties", &DiscoveryCheck::type);
    inner_types(value, path, {"items", "additionalProperties"});
  }

  void method(const json::value& value, const std::string& path) {
    if (text_in(&value, "httpMethod").empty()) problems.error(path, "needs an httpMethod");
    if (text_in(&value, "path").empty() && text_in(&value, "flatPath").empty()) problems.error(path, "needs a path");
    each(value, path, "parameters", &DiscoveryCheck::type);
    inner_types(value, path, {"request", "response"});
  }

  void resource(const json::value& value, const std::string& path) {
    each(value, path, "methods", &DiscoveryCheck::method);
    each(value, path, "resources", &DiscoveryCheck::resource);
  }

  const json::value* schemas_;
};

void collect_resources(const json::value& owner, const Discovery::Resource& outer,
                       std::vector<Discovery::Resource>& found) {
  for (const auto& pair : object_of(member(&owner, "resources"))) {
    const Discovery::Resource inner{.path = (outer.path.empty() ? "" : outer.path + ".") + std::string(pair.key()),
                                    .place = child_path(child_path(outer.place, "resources"), pair.key()),
                                    .methods = &object_of(member(&pair.value(), "methods"))};
    if (!inner.methods->empty()) found.push_back(inner);
    collect_resources(pair.value(), inner, found);
  }
}

std::string last_stem(std::string_view path) { return stem_of(path.substr(path.rfind('.') + 1)); }

}  // namespace

std::string ref_of(const json::value* type) { return text_in(type, "$ref"); }

std::expected<Discovery, std::string> Discovery::read(Document document) {
  Discovery discovery;
  discovery.document_ = std::move(document);
  const DiscoveryCheck check(discovery.document_.value);
  if (check.problems.all().empty()) return discovery;
  const auto& first = check.problems.all().front();
  return std::unexpected(discovery.fault_at(first.path, first.message));
}

std::vector<Discovery::Resource> Discovery::resources() const {
  std::vector<Resource> found;
  collect_resources(document_.value, {}, found);
  std::ranges::sort(found, {}, &Resource::path);
  return found;
}

std::expected<Discovery::Resource, std::string> Discovery::resource(std::string_view path) const {
  std::vector<std::string> paths;
  std::vector<std::string> alike;
  for (const auto& each : resources()) {
    if (each.path == path) return each;
    paths.push_back(each.path);
    if (last_stem(each.path) == last_stem(path)) alike.push_back(each.path);
  }
  auto hint = alike.empty() ? suggestion(path, paths) : "";
  if (hint.empty() && !paths.empty()) {
    auto& shown = alike.empty() ? paths : alike;
    const bool is_cut = shown.size() > kMostSuggestions;
    if (is_cut) shown.resize(kMostSuggestions);
    hint = fmt::format("; it has {}{}", fmt::join(shown, ", "), is_cut ? " and more" : "");
  }
  return std::unexpected(fmt::format("{}: has no resource {}{}", document_.file, quote(path), hint));
}

const json::object& Discovery::resolved(const json::value* type) const {
  const auto name = ref_of(type);
  return object_of(name.empty() ? type : member(root().if_contains("schemas"), name));
}

const json::object& Discovery::properties(const json::value* type) const {
  return object_of(resolved(type).if_contains("properties"));
}

std::string Discovery::fault_at(const std::string& place, std::string_view what) const {
  return fmt::format("{}: {}: {}", document_.locate(place), place, what);
}

}  // namespace kedge::importing
