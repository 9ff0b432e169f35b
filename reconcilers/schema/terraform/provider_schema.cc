#include "reconcilers/schema/terraform/provider_schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parser.hpp>

#include "reconcilers/schema/document.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/problems.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using FieldType = TerraformField::Type;

// Not read_json, which keeps the line of every value: a large provider has millions, and nests deeper than a manifest.
std::expected<json::value, std::string> parse_providers(std::string_view text, const std::string& file) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    auto documents = read_manifests(text, file);
    if (!documents) return std::unexpected(documents.error());
    return documents->empty() ? json::value() : std::move(documents->front().value);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  json::parse_options options;
  options.max_depth = kTerraformNesting;
  json::parser parser({}, options);
  parser.reset(json::make_shared_resource<json::monotonic_resource>());
  json::error_code error;
  const auto before = text.substr(0, parser.write(text.data(), text.size(), error));
  if (!error) return parser.release();
  const auto cause = error == json::error::too_deep
                         ? fmt::format("nested deeper than {} levels", kTerraformNesting)
                         : "not valid JSON (UTF-8, with no comments or trailing commas): " + error.message();
  // Terraform writes it all on one line, so the column matters.
  return std::unexpected(fmt::format("{}:{}:{}: {}", file, std::ranges::count(before, '\n') + 1,
                                     before.size() - (before.rfind('\n') + 1) + 1, cause));
}

TerraformField collection_of(FieldType type, TerraformField item) {
  TerraformField collection{.type = type};
  collection.each.push_back(std::move(item));
  return collection;
}

// `depth` is the number of levels that enclose what is read.
class ResourceReader {
 public:
  TerraformField block(const json::value& holder, const std::string& holder_path, std::size_t depth) {
    const auto path = holder_path + ".block";
    const auto* value = member(&holder, "block");
    if (!is_object(value, path)) return {};
    auto field = object(*value, path, depth);
    describe(*value, path, field);
    return field;
  }

  Problems problems;

 private:
  bool is_object(const json::value* value, const std::string& path) {
    if (!value || !value->is_object()) problems.error(path, value ? "must be an object" : "is required");
    return value && value->is_object();
  }

  const json::value* typed(const json::value& holder, const std::string& path, const char* key, json::kind kind,
                           std::string_view wanted) {
    const auto* value = member(&holder, key);
    if (!value || value->is_null()) return nullptr;
    if (value->kind() == kind) return value;
    problems.error(child_path(path, key), fmt::format("must be {}", wanted));
    return nullptr;
  }
  bool flag(const json::value& holder, const std::string& path, const char* key) {
    return is_true(typed(holder, path, key, json::kind::bool_, "true or false"));
  }
  std::string text(const json::value& holder, const std::string& path, const char* key) {
    return text_of(typed(holder, path, key, json::kind::string, "a string"));
  }
  // To Terraform, 0 is no bound.
  std::optional<std::int64_t> bound(const json::value& holder, const std::string& path, const char* key) {
    const auto* value = typed(holder, path, key, json::kind::int64, "a whole number");
    if (value && value->get_int64() < 0) problems.error(child_path(path, key), "must not be negative");
    return value && value->get_int64() > 0 ? std::optional(value->get_int64()) : std::nullopt;
  }

  bool is_cut(const std::string& path, std::size_t depth) {
    if (depth < kTerraformDepth) return false;
    // An unrolled recursive type has thousands of such places.
    if (!std::exchange(has_cut_, true)) {
      problems.warn(path, fmt::format("what lies deeper than {} levels is left open", kTerraformDepth));
    }
    return true;
  }

  void describe(const json::value& value, const std::string& path, TerraformField& field) {
    field.description = text(value, path, "description");
    field.deprecation = text(value, path, "deprecation_message");
    field.is_deprecated = flag(value, path, "deprecated") || !field.deprecation.empty();
  }

  TerraformField object(const json::value& value, const std::string& path, std::size_t depth) {
    if (is_cut(path, depth)) return {};
    TerraformField field{.type = FieldType::kObject};
    for (const auto* group : {"attributes", "block_types"}) {
      for (const auto& pair : object_of(typed(value, path, group, json::kind::object, "an object"))) {
        const auto inner = child_path(child_path(path, group), pair.key());
        if (!is_object(&pair.value(), inner)) continue;
        field.fields.push_back(*group == 'a' ? attribute(pair.value(), inner, depth + 1)
                                             : nested_block(pair.value(), inner, depth + 1));
        field.fields.back().name = pair.key();
      }
    }
    return field;
  }

  TerraformField attribute(const json::value& value, const std::string& path, std::size_t depth) {
    TerraformField field;
    if (const auto* nested = typed(value, path, "nested_type", json::kind::object, "an object")) {
      field = nest(*nested, path + ".nested_type", object(*nested, path + ".nested_type", depth));
    } else if (const auto* given = member(&value, "type")) {
      field = type(*given, path + ".type", depth);
    } else {
      problems.error(path, "needs a `type` or a `nested_type`");
    }
    describe(value, path, field);
    field.is_required = flag(value, path, "required");
    const bool is_optional = flag(value, path, "optional");
    field.is_output = flag(value, path, "computed") && !is_optional && !field.is_required;
    field.is_sensitive = flag(value, path, "sensitive");
    return field;
  }

  TerraformField nested_block(const json::value& value, const std::string& path, std::size_t depth) {
    auto item = block(value, path, depth);
    auto description = std::exchange(item.description, {});
    auto deprecation = std::exchange(item.deprecation, {});
    const bool is_deprecated = std::exchange(item.is_deprecated, false);
    auto field = nest(value, path, std::move(item));
    field.description = std::move(description);
    field.deprecation = std::move(deprecation);
    field.is_deprecated = is_deprecated;
    field.is_required = field.min_items.has_value();
    return field;
  }

  TerraformField nest(const json::value& value, const std::string& path, TerraformField item) {
    const auto mode = text(value, path, "nesting_mode");
    const auto least = bound(value, path, "min_items");
    const auto most = bound(value, path, "max_items");
    if (least && most && *least > *most) problems.error(path + ".min_items", "is more than max_items");
    if (mode == "map") {
      item = collection_of(FieldType::kMap, std::move(item));
    } else if (mode == "list" || mode == "set") {
      if (most != 1) item = collection_of(FieldType::kList, std::move(item));
    } else if (mode != "single" && mode != "group") {
      problems.error(path + ".nesting_mode", "must be single, group, list, set or map");
    }
    item.min_items = least;
    item.max_items = most;
    return item;
  }

  TerraformField type(const json::value& value, const std::string& path, std::size_t depth) {
    const auto name = text_of(&value);
    if (name == "string") return {.type = FieldType::kString};
    if (name == "number") return {.type = FieldType::kNumber};
    if (name == "bool") return {.type = FieldType::kBool};
    if (name == "dynamic") return {};
    if (const auto& parts = array_of(&value); parts.size() >= 2) {
      const auto form = text_of(&parts[0]);
      const auto inner = index_path(path, 1);
      if (form == "list" || form == "set") return collection_of(FieldType::kList, item(parts[1], inner, depth));
      if (form == "map") return collection_of(FieldType::kMap, item(parts[1], inner, depth));
      if (form == "object" && parts[1].is_object()) return object_type(parts[1].get_object(), inner, depth);
      if (form == "tuple" && parts[1].is_array()) return tuple(parts[1].get_array(), inner, depth);
    }
    problems.error(path,
                   "must be string, number, bool or dynamic, or a pair of list, set, map, object or tuple and "
                   "what it holds");
    return {};
  }

  // A collection of objects is one level, as a block is.
  TerraformField item(const json::value& value, const std::string& path, std::size_t depth) {
    const auto& parts = array_of(&value);
    if (parts.empty() || text_of(&parts[0]) == "object") return type(value, path, depth);
    return is_cut(path, depth) ? TerraformField() : type(value, path, depth + 1);
  }

  TerraformField object_type(const json::object& members, const std::string& path, std::size_t depth) {
    if (is_cut(path, depth)) return {};
    TerraformField field{.type = FieldType::kObject};
    for (const auto& pair : members) {
      field.fields.push_back(type(pair.value(), child_path(path, pair.key()), depth + 1));
      field.fields.back().name = pair.key();
    }
    return field;
  }

  // A CRD has one schema for all the items of an array.
  TerraformField tuple(const json::array& members, const std::string& path, std::size_t depth) {
    TerraformField last;
    for (std::size_t i = 0; i < members.size(); ++i) last = item(members[i], index_path(path, i), depth);
    const bool is_uniform = std::ranges::all_of(members, [&](const auto& each) { return each == members.front(); });
    auto field = collection_of(FieldType::kList, is_uniform ? std::move(last) : TerraformField());
    field.min_items = field.max_items = static_cast<std::int64_t>(members.size());
    return field;
  }

  bool has_cut_ = false;
};

}  // namespace

std::expected<ProviderSchemas, std::string> ProviderSchemas::read(std::string_view text, const std::string& file) {
  auto root = parse_providers(text, file);
  if (!root) return std::unexpected(root.error());
  const auto* providers = member(&*root, "provider_schemas");
  if (!providers || !providers->is_object()) {
    return std::unexpected(file +
                           ": provider_schemas: must be an object; give the output of `terraform providers "
                           "schema -json`, run where `terraform init` has installed the provider");
  }
  for (const auto& provider : providers->get_object()) {
    const auto* resources = member(&provider.value(), "resource_schemas");
    if (provider.value().is_object() && (!resources || resources->is_null() || resources->is_object())) continue;
    return std::unexpected(fmt::format("{}: {}{}: must be an object", file,
                                       child_path("provider_schemas", provider.key()),
                                       resources ? ".resource_schemas" : ""));
  }
  return ProviderSchemas(std::move(*root), file);
}

const json::value* ProviderSchemas::definition(std::string_view provider, std::string_view type) const {
  return member(member(member(member(&root_, "provider_schemas"), provider), "resource_schemas"), type);
}

std::vector<std::string> ProviderSchemas::providers_of(std::string_view type) const {
  std::vector<std::string> providers;
  for (const auto& provider : object_of(member(&root_, "provider_schemas"))) {
    if (definition(provider.key(), type)) providers.emplace_back(provider.key());
  }
  // Terraform too takes a resource from the provider that its first word names.
  const auto implied = fmt::format("/{}", type.substr(0, type.find('_')));
  std::ranges::sort(providers, {}, [&](const auto& name) { return std::pair(!("/" + name).ends_with(implied), name); });
  return providers;
}

std::expected<TerraformField, std::string> ProviderSchemas::resource(std::string_view type,
                                                                     std::vector<std::string>& warnings) const {
  const auto providers = providers_of(type);
  const auto& chosen = *definition(providers.front(), type);
  const auto path = child_path(child_path("provider_schemas", providers.front()) + ".resource_schemas", type);
  ResourceReader reader;
  auto field = reader.block(chosen, path, 0);
  for (std::size_t i = 1; i < providers.size(); ++i) {
    if (*definition(providers[i], type) == chosen) continue;
    reader.problems.warn(path, fmt::format("is used, though {} defines it otherwise", quote(providers[i])));
  }
  for (const auto& problem : reader.problems.all()) {
    auto line = fmt::format("{}: {}: {}", file_, problem.path, problem.message);
    if (!problem.is_warning) return std::unexpected(line);
    warnings.push_back(std::move(line));
  }
  return field;
}

}  // namespace kedge
