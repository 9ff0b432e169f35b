#include "reconcilers/schema/export/json_schema.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/export/texts.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::string_view kDraft = "http://json-schema.org/draft-07/schema#";

void close_enums(Schema& schema) {
  if (auto listed = listed_values(schema); !listed.empty() && schema.values.empty()) {
    schema.values = std::move(listed);
    schema.values.emplace_back("");
    schema.any_of.clear();
  }
  for (auto& [name, inner] : schema.properties) close_enums(inner);
  for (auto& inner : schema.each) close_enums(inner);
}

// From OpenAPI's keywords and Kubernetes' extensions to those of JSON Schema.
void respell(json::object& schema) {
  const auto type = text_at(schema, "type");
  const bool is_open = is_true(find(schema, "x-kubernetes-preserve-unknown-fields")) ||
                       is_true(find(schema, "x-kubernetes-embedded-resource"));
  if (type == "object" && !is_open) schema.emplace("additionalProperties", false);
  if (text_at(schema, "x-kubernetes-list-type") == "set") schema["uniqueItems"] = true;
  if (is_true(find(schema, "nullable")) && !type.empty()) schema["type"] = json::array{type, "null"};
  if (is_true(find(schema, "x-kubernetes-int-or-string"))) schema["type"] = json::array{"integer", "string"};
  for (const auto& [bound, exclusive] : {std::pair("minimum", "exclusiveMinimum"), {"maximum", "exclusiveMaximum"}}) {
    if (const auto* limit = find(schema, bound); limit && schema.contains(exclusive)) schema[exclusive] = *limit;
  }
  json::object kept;
  for (auto& pair : schema) {
    const bool is_foreign = pair.key().starts_with("x-kubernetes-") || pair.key() == "nullable" ||
                            (pair.key() == "format" && pair.value() != "date-time");
    if (!is_foreign) kept[pair.key()] = std::move(pair.value());
  }
  schema = std::move(kept);
}

void respell_all(json::value& schema) {
  if (!schema.is_object()) return;
  for (auto& pair : schema.get_object()) {
    const auto key = pair.key();
    if (key == "items" || key == "additionalProperties" || key == "not") {
      respell_all(pair.value());
    } else if (key == "allOf" || key == "anyOf" || key == "oneOf") {
      for (auto& choice : pair.value().get_array()) respell_all(choice);
    } else if (key == "properties") {
      for (auto& property : pair.value().get_object()) respell_all(property.value());
    }
  }
  respell(schema.get_object());
}

// With what a cluster adds, so that a dump passes.
Schema dumped_metadata() {
  auto metadata = metadata_schema(true);
  for (auto& [name, schema] : metadata.properties) schema.nullable = name != "name";
  for (const auto* name : {"creationTimestamp", "deletionGracePeriodSeconds", "finalizers", "generateName",
                           "generation", "managedFields", "ownerReferences", "resourceVersion", "selfLink", "uid"}) {
    metadata.properties[name] = {.description = "Set by a cluster."};
  }
  return metadata;
}

std::string api_version_of(const Crd& crd, const Crd::Version& version) { return crd.group + "/" + version.name; }

json::value manifest_schema(const Crd& crd, Schema schema, json::array api_versions) {
  close_enums(schema);
  for (auto [name, values] :
       {std::pair("apiVersion", std::move(api_versions)), {"kind", json::array(1, json::string(crd.kind))}}) {
    schema.properties[name].type = Schema::Type::kString;
    schema.properties[name].values = std::move(values);
  }
  schema.properties["metadata"] = dumped_metadata();
  schema.required.insert({"apiVersion", "kind", "metadata"});
  if (auto* spec = schema.property("spec")) spec->nullable = !schema.required.contains("spec");
  // Nobody writes it by hand, and another reconciler's has other fields.
  if (auto* status = schema.property("status")) *status = {.description = status->description};
  json::value result = to_json(schema);
  respell_all(result);
  return result;
}

json::object when(std::string_view field, const std::string& value, json::value then) {
  json::object condition;
  condition["properties"].emplace_object()[field].emplace_object()["const"] = value;
  condition["required"].emplace_array().emplace_back(field);
  return {{"if", std::move(condition)}, {"then", std::move(then)}};
}

// Versions of one shape share a schema.
json::value kind_schema(const Crd& crd) {
  json::array api_versions;
  for (const auto& version : crd.versions) api_versions.emplace_back(api_version_of(crd, version));
  const auto stored = to_json(crd.stored().schema);
  if (std::ranges::all_of(crd.versions, [&](const auto& version) { return to_json(version.schema) == stored; })) {
    return manifest_schema(crd, crd.stored().schema, api_versions);
  }
  json::object schema;
  schema["properties"].emplace_object()["apiVersion"].emplace_object()["enum"] = api_versions;
  schema["required"].emplace_array().emplace_back("apiVersion");
  auto& cases = schema["allOf"].emplace_array();
  for (const auto& version : crd.versions) {
    cases.push_back(
        when("apiVersion", api_version_of(crd, version), manifest_schema(crd, version.schema, api_versions)));
  }
  return schema;
}

json::object as_document(const std::string& title, const json::value& schema) {
  json::object document = {{"$schema", kDraft}, {"title", title}};
  document.insert(schema.get_object().begin(), schema.get_object().end());
  return document;
}

}  // namespace

json::object json_schema_of(const Crd& crd, const Crd::Version& version) {
  return as_document(crd.kind,
                     manifest_schema(crd, version.schema, json::array(1, json::string(api_version_of(crd, version)))));
}

json::object json_schema_of(std::span<const Crd> crds) {
  if (crds.size() == 1) return as_document(crds.front().kind, kind_schema(crds.front()));
  json::array kinds;
  json::array cases;
  json::object definitions;
  for (const auto& crd : crds) {
    kinds.emplace_back(crd.kind);
    cases.push_back(when("kind", crd.kind, json::object{{"$ref", "#/definitions/" + crd.kind}}));
    definitions[crd.kind] = kind_schema(crd);
  }
  for (const auto kind : {kNamespaceKind, kProviderConfigKind, kSecretKind}) kinds.emplace_back(kind);
  json::object schema = {{"type", "object"}, {"required", json::array{"apiVersion", "kind", "metadata"}}};
  schema["properties"].emplace_object()["kind"].emplace_object()["enum"] = std::move(kinds);
  schema["allOf"] = std::move(cases);
  schema["definitions"] = std::move(definitions);
  return as_document("kedge manifest", schema);
}

std::string json_schema_file(const Crd& crd, const Crd::Version& version) {
  return fmt::format("{}/{}_{}.json", crd.group, lower(crd.kind), version.name);
}

}  // namespace kedge
