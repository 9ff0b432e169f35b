#include "reconcilers/schema/changes/structure.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/changes/patterns.h"
#include "reconcilers/schema/changes/validator.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

class StructureCheck {
 public:
  // A branch of a junctor only adds conditions, and so needs no type.
  void check(const Schema& schema, const std::string& path, bool is_branch) {
    check_keywords(schema, path);
    if (!is_branch) check_shape(schema, path);
    for (const auto& [name, inner] : schema.properties) check(inner, child_path(path + ".properties", name), is_branch);
    for (const auto& inner : schema.each)
      check(inner, path + (schema.is_map() ? ".additionalProperties" : ".items"), is_branch);
    for (const auto& inner : schema.none_of) check(inner, path + ".not", true);
    for (const auto& [keyword, branches] :
         {std::pair(".allOf", &schema.all_of), {".anyOf", &schema.any_of}, {".oneOf", &schema.one_of}}) {
      for (std::size_t i = 0; i < branches->size(); ++i) check((*branches)[i], index_path(path + keyword, i), true);
    }
    if (schema.default_value && problems.all().empty()) check_default(schema, path + ".default");
  }

  Problems problems;

 private:
  void check_keywords(const Schema& schema, const std::string& path) {
    if (const auto& pattern = patterns_[schema.pattern]; !pattern.ok()) {
      problems.error(path + ".pattern", "is not a regular expression in RE2's syntax: " + pattern.error());
    }
    if (schema.multiple_of && *schema.multiple_of <= 0) problems.error(path + ".multipleOf", "must be greater than 0");
    const auto& type = schema.list_type;
    if (!type.empty() && type != "atomic" && type != "set" && type != "map") {
      problems.error(path + ".x-kubernetes-list-type", "must be atomic, set or map");
    } else if ((type == "map") == schema.list_keys.empty()) {
      problems.error(path + ".x-kubernetes-list-map-keys", "must be given if the list's type is map, and only then");
    }
  }

  void check_shape(const Schema& schema, const std::string& path) {
    using enum Schema::Type;
    if (schema.type == kAny && !schema.keeps_unknown && !schema.int_or_string) {
      problems.error(path + ".type", "is required, unless x-kubernetes-preserve-unknown-fields is true");
    }
    if (schema.type == kArray && schema.each.empty())
      return problems.error(path + ".items", "is required for an array");
    for (const auto& key : schema.list_keys) {
      if (!schema.each.empty() && schema.each.front().property(key) != nullptr) continue;
      problems.error(path + ".x-kubernetes-list-map-keys", quote(key) + " is not a property of the items");
    }
  }

  void check_default(const Schema& schema, const std::string& path) {
    const auto found = validator_.check_value(*schema.default_value, schema);
    for (const auto& problem : found.all()) {
      if (!problem.is_warning) problems.error(path, trim(problem.path + " " + problem.message));
    }
  }

  Patterns patterns_;
  Validator validator_;
};

}  // namespace

std::expected<Crd, std::string> read_structural_crd(const Document& document) {
  auto crd = read_crd(document);
  if (!crd) return crd;
  StructureCheck structure;
  for (std::size_t i = 0; i < crd->versions.size(); ++i) {
    const auto path = index_path("spec.versions", i) + ".schema.openAPIV3Schema";
    const auto& schema = crd->versions[i].schema;
    if (schema.type != Schema::Type::kObject && !schema.keeps_unknown)
      structure.problems.error(path + ".type", "must be object");
    structure.check(schema, path, false);
  }
  if (!structure.problems.has_error()) return crd;
  const auto& first = structure.problems.all().front();
  return std::unexpected(fmt::format("{}: {}: {}", document.locate(first.path), first.path, first.message));
}

}  // namespace kedge
