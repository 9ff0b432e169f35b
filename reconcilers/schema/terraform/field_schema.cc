#include "reconcilers/schema/terraform/field_schema.h"

#include <re2/re2.h>

#include <cctype>

#include "reconcilers/schema/model/conventions.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// The JSON has one type for all numbers. Nearly all are whole, and the rest mostly show it in their name or prose.
bool takes_fractions(const TerraformField& named) {
  static const RE2 kName(
      "(^|_)(ratio|fraction|percent|percentage|rate|utilization|factor|multiplier|probability|sampling|scaler|score|"
      "latitude|longitude|price|cost|threshold_value|float|double)(_per_|$)");
  static const RE2 kProse(R"((?i)(^|[^\w./])(0\.\d+|\d+\.[05])\.?($|[^\w.])|\b(float|floating|fractional|decimal)\b)");
  return RE2::PartialMatch(named.name, kName) || RE2::PartialMatch(named.description, kProse);
}

Schema object_of_fields(const TerraformField& object, bool is_set, Problems& problems) {
  auto schema = Schema::of(Schema::Type::kObject);
  for (const auto& field : object.fields) {
    const auto name = manifest_name(field.name);
    if (!schema.properties.emplace(name, field_schema(field, is_set && !field.is_output, problems)).second) {
      problems.error(field.name, "another field is also named " + quote(name) + " in a manifest");
    }
    if (is_set && field.is_required) schema.required.insert(name);
  }
  return schema;
}

// `named` is `value` itself, or the field whose item it is.
Schema value_schema(const TerraformField& value, const TerraformField& named, bool is_set, Problems& problems) {
  using enum TerraformField::Type;
  switch (value.type) {
    case kBool:
      return Schema::of(Schema::Type::kBoolean);
    case kNumber:
      return Schema::of(takes_fractions(named) ? Schema::Type::kNumber : Schema::Type::kInteger);
    case kString:
      return is_set && value.is_sensitive ? sensitive_schema() : Schema::of(Schema::Type::kString);
    case kObject:
      return object_of_fields(value, is_set, problems);
    case kMap:
      return Schema::map_of(value_schema(value.each.front(), named, is_set, problems));
    case kList: {
      auto list = Schema::list_of(value_schema(value.each.front(), named, is_set, problems));
      // A bound in the status could only make the API server refuse what the cloud has.
      if (is_set) list.min_items = value.min_items;
      if (is_set) list.max_items = value.max_items;
      return list;
    }
    case kDynamic:
      break;
  }
  return {.keeps_unknown = true};
}

// With a full stop, or "" if it speaks of Terraform.
std::string manifest_prose(std::string_view text) {
  const auto prose = trim(text);
  if (prose.empty() || lower(prose).contains("terraform")) return {};
  return prose.ends_with('.') ? prose : prose + ".";
}

}  // namespace

std::string manifest_name(std::string_view terraform_name) {
  std::string name;
  bool starts_word = false;
  for (const char c : terraform_name) {
    if (c != '_') name += starts_word ? static_cast<char>(std::toupper(static_cast<unsigned char>(c))) : c;
    starts_word = c == '_' && !name.empty();
  }
  return name.empty() ? std::string(terraform_name) : name;
}

std::string describe_field(const TerraformField& field, std::string_view text) {
  static const RE2 kDeprecation(R"((?i)(^|[.!(*]\s*|\b(is|been|now) )deprecated\b)");
  const std::string source(text.empty() ? field.description : text);
  auto prose = manifest_prose(source);
  // Some providers say so only in the description, which may just have been dropped.
  if (!field.is_deprecated && !(prose.empty() && RE2::PartialMatch(source, kDeprecation))) return prose;
  return trim(trim("DEPRECATED. " + manifest_prose(field.deprecation)) + " " + prose);
}

Schema field_schema(const TerraformField& field, bool is_set, Problems& problems) {
  auto schema = value_schema(field, field, is_set, problems);
  schema.description = describe_field(field);
  return schema;
}

}  // namespace kedge
