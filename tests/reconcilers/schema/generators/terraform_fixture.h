#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reconcilers/schema/terraform/terraform_crds.h"
#include "reconcilers/schema/text.h"

namespace kedge {

// `resources` is the YAML of a provider's resource_schemas, and `entries` that of a mapping's resources.
inline TerraformCrds from_terraform(const std::string& resources, const std::string& entries,
                                    const std::vector<std::string>& kinds = {}, const std::string& service = "Farm") {
  const auto schema = read_yaml("provider_schemas: {farm: {resource_schemas: {" + resources + "}}}", "").value();
  const auto mapping = read_yaml(
      fmt::format("kind: ServiceMapping\nspec: {{name: {}, version: v1beta1, resources: [\n{}]}}", service, entries),
      "farm.yaml");
  return terraform_crds(ProviderSchemas::read(to_text(schema.front().value), "farm.json").value(),
                        read_service_mapping(mapping.value().front()).value(), kinds, Catalog());
}

// Of one resource, from what is inside its block and the further keys of its entry.
inline TerraformCrds barn(const std::string& block, const std::string& entry = "") {
  return from_terraform("farm_barn: {block: {" + block + "}}", "{name: farm_barn, kind: FarmBarn, " + entry + "}");
}

// Steps through lists and maps by itself. Throws if there is no such field.
inline const Schema& schema_at(const TerraformCrds& made, std::string_view dotted) {
  EXPECT_THAT(made.errors, testing::IsEmpty());
  const auto* schema = &made.crds.at(0).stored().schema;
  for (const auto& name : split(dotted, '.')) {
    while (!schema->each.empty()) schema = &schema->each.front();
    schema = &schema->properties.at(name);
  }
  return *schema;
}

// "{a!:string b:[integer] c:<string>}" has a required field, a list and a map.
inline std::string outline(const Schema& schema) {
  if (schema.property("external")) return "ref";
  if (schema.property("valueFrom")) return "secret";
  if (!schema.each.empty()) {
    return schema.is_map() ? "<" + outline(schema.each.front()) + ">" : "[" + outline(schema.each.front()) + "]";
  }
  if (schema.keeps_unknown) return "open" + std::string(name_of(schema.type));
  if (schema.type != Schema::Type::kObject) return std::string(name_of(schema.type));
  std::string text;
  for (const auto& [name, inner] : schema.properties) {
    text += fmt::format(" {}{}:{}", name, schema.required.contains(name) ? "!" : "", outline(inner));
  }
  return "{" + trim(text) + "}";
}

inline std::string spec_outline(const TerraformCrds& made) { return outline(schema_at(made, "spec")); }

// Without the fields that every status has.
inline std::string status_outline(const TerraformCrds& made) {
  auto status = schema_at(made, "status");
  EXPECT_EQ(status.properties.erase("conditions") + status.properties.erase("observedGeneration"), 2U);
  return outline(status);
}

}  // namespace kedge
