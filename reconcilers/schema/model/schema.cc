#include "reconcilers/schema/model/schema.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "reconcilers/schema/path.h"
#include "reconcilers/schema/shape_check.h"

namespace kedge {
namespace {

// In the order of Schema::Type.
constexpr std::array<std::string_view, 7> kTypeNames = {"",       "boolean", "integer", "number",
                                                        "string", "array",   "object"};
// They say nothing about which values are valid.
constexpr std::array<std::string_view, 3> kRemarks = {"example", "externalDocs", "title"};

// Calls `visit` with each keyword that stands for one member, and that member.
void each_keyword(auto& schema, const auto& visit) {
  visit("allOf", schema.all_of);
  visit("anyOf", schema.any_of);
  visit("description", schema.description);
  visit("enum", schema.values);
  visit("exclusiveMaximum", schema.exclusive_maximum);
  visit("exclusiveMinimum", schema.exclusive_minimum);
  visit("format", schema.format);
  visit("maxItems", schema.max_items);
  visit("maxLength", schema.max_length);
  visit("maxProperties", schema.max_properties);
  visit("maximum", schema.maximum);
  visit("minItems", schema.min_items);
  visit("minLength", schema.min_length);
  visit("minProperties", schema.min_properties);
  visit("minimum", schema.minimum);
  visit("multipleOf", schema.multiple_of);
  visit("nullable", schema.nullable);
  visit("oneOf", schema.one_of);
  visit("pattern", schema.pattern);
  visit("properties", schema.properties);
  visit("required", schema.required);
  visit("type", schema.type);
  visit("x-kubernetes-embedded-resource", schema.embedded_resource);
  visit("x-kubernetes-int-or-string", schema.int_or_string);
  visit("x-kubernetes-list-map-keys", schema.list_keys);
  visit("x-kubernetes-list-type", schema.list_type);
  visit("x-kubernetes-map-type", schema.map_type);
  visit("x-kubernetes-preserve-unknown-fields", schema.keeps_unknown);
  visit("x-kubernetes-validations", schema.rules);
}

// Each gives null for a member that says nothing.
struct Writer {
  json::value operator()(bool truth) const { return truth ? json::value(true) : json::value(); }
  json::value operator()(const std::string& text) const { return text.empty() ? json::value() : json::value(text); }
  json::value operator()(Schema::Type type) const { return (*this)(std::string(name_of(type))); }
  json::value operator()(const json::value& value) const { return value; }
  json::value operator()(const Schema& schema) const { return to_json(schema); }
  json::value operator()(std::optional<std::int64_t> count) const {
    return count ? json::value(*count) : json::value();
  }
  json::value operator()(std::optional<double> number) const {
    if (!number) return {};
    const bool is_whole = std::trunc(*number) == *number && std::abs(*number) < 0x1p63;
    return is_whole ? json::value(static_cast<std::int64_t>(*number)) : json::value(*number);
  }
  json::value operator()(const Schema::Rule& rule) const {
    json::object object;
    if (!rule.message.empty()) object["message"] = rule.message;
    if (rule.optional_old_self) object["optionalOldSelf"] = true;
    object["rule"] = rule.expression;
    return object;
  }
  json::value operator()(const decltype(Schema::properties)& properties) const {
    json::object object;
    for (const auto& [name, schema] : properties) object[name] = to_json(schema);
    return object.empty() ? json::value() : std::move(object);
  }
  json::value operator()(const std::ranges::range auto& items) const {
    json::array array;
    for (const auto& item : items) array.push_back((*this)(item));
    return array.empty() ? json::value() : std::move(array);
  }
};

struct Reader {
  void operator()(bool& truth) const { truth = expect_bool(value, path, problems) && value.get_bool(); }
  void operator()(std::string& text) const {
    if (expect_text(value, path, problems)) text = text_of(&value);
  }
  void operator()(json::array& values) const {
    if (expect_list(value, path, problems)) values = value.get_array();
  }
  void operator()(Schema& schema) const { schema = read_schema(value, path, problems); }
  void operator()(std::optional<double>& number) const {
    if (expect_number(value, path, problems)) number = value.to_number<double>();
  }
  void operator()(std::optional<std::int64_t>& count) const {
    auto whole = value;
    if (!expect_whole(whole, path, problems)) return;
    if (!whole.is_int64() || whole.get_int64() < 0) return problems.error(path, "must be from 0 to 2^63 - 1");
    count = whole.get_int64();
  }
  void operator()(Schema::Type& type) const {
    if (!expect_text(value, path, problems)) return;
    const auto* found = std::ranges::find(kTypeNames, text_of(&value));
    if (found == kTypeNames.end()) {
      return problems.error(path, "must be array, boolean, integer, number, object or string");
    }
    type = static_cast<Schema::Type>(found - kTypeNames.begin());
  }
  void operator()(Schema::Rule& rule) const {
    rule = {text_in(&value, "rule"), text_in(&value, "message"), is_true(member(&value, "optionalOldSelf"))};
    if (rule.expression.empty()) problems.error(path, "needs a `rule`");
  }
  void operator()(decltype(Schema::properties)& properties) const {
    if (!expect_mapping(value, path, problems)) return;
    for (const auto& pair : value.get_object()) {
      properties[std::string(pair.key())] = read_schema(pair.value(), child_path(path, pair.key()), problems);
    }
  }
  template <std::ranges::range Items>
  void operator()(Items& items) const {
    if (!expect_list(value, path, problems)) return;
    for (std::size_t i = 0; i < value.get_array().size(); ++i) {
      typename Items::value_type item;
      Reader{value.get_array()[i], index_path(path, i), problems}(item);
      items.insert(items.end(), std::move(item));
    }
  }

  const json::value& value;
  std::string path;
  Problems& problems;
};

void read_keyword(Schema& schema, std::string_view key, const Reader& read) {
  if (key == "additionalProperties" && read.value.is_bool()) {
    if (read.value.get_bool()) schema.each.resize(1, Schema{.keeps_unknown = true});
  } else if (key == "items" || key == "additionalProperties") {
    schema.each.resize(1);
    read(schema.each.front());
  } else if (key == "not") {
    read(schema.none_of.emplace_back());
  } else if (key == "default") {
    schema.default_value = read.value;
  } else {
    bool is_known = std::ranges::find(kRemarks, key) != kRemarks.end();
    each_keyword(schema, [&](std::string_view keyword, auto& target) {
      if (keyword != key) return;
      is_known = true;
      read(target);
    });
    // Kubernetes refuses uniqueItems unless it is false.
    if (!is_known && !(key == "uniqueItems" && !is_true(&read.value))) {
      read.problems.error(read.path, "a CRD's schema has no such keyword");
    }
  }
}

}  // namespace

Schema Schema::of(Type type, std::string description) { return {.type = type, .description = std::move(description)}; }

Schema Schema::list_of(Schema item) {
  auto list = of(Type::kArray);
  list.each.push_back(std::move(item));
  return list;
}

Schema Schema::map_of(Schema value) {
  auto map = of(Type::kObject);
  map.each.push_back(std::move(value));
  return map;
}

const Schema* Schema::property(std::string_view name) const {
  const auto found = properties.find(name);
  return found == properties.end() ? nullptr : &found->second;
}

Schema* Schema::property(std::string_view name) { return const_cast<Schema*>(std::as_const(*this).property(name)); }

std::string_view name_of(Schema::Type type) { return kTypeNames.at(static_cast<std::size_t>(type)); }

json::object to_json(const Schema& schema) {
  std::map<std::string_view, json::value> sorted;
  each_keyword(schema, [&](std::string_view keyword, const auto& source) {
    if (auto value = Writer()(source); !value.is_null()) sorted[keyword] = std::move(value);
  });
  if (!schema.each.empty()) {
    sorted[schema.type == Schema::Type::kObject ? "additionalProperties" : "items"] = to_json(schema.each.front());
  }
  if (!schema.none_of.empty()) sorted["not"] = to_json(schema.none_of.front());
  if (schema.default_value) sorted["default"] = *schema.default_value;
  json::object object;
  for (auto& [keyword, value] : sorted) object[keyword] = std::move(value);
  return object;
}

Schema read_schema(const json::value& value, const std::string& path, Problems& problems) {
  Schema schema;
  if (!expect_mapping(value, path, problems)) return schema;
  for (const auto& pair : value.get_object()) {
    if (!pair.value().is_null())
      read_keyword(schema, pair.key(), {pair.value(), child_path(path, pair.key()), problems});
  }
  // `each` stands for either keyword, and the type says for which.
  const bool is_object = schema.type == Schema::Type::kObject;
  if (member(&value, "items") != nullptr && schema.type != Schema::Type::kArray && schema.type != Schema::Type::kAny) {
    problems.error(path + ".items", "is only for an array");
  }
  if (const auto* values = member(&value, "additionalProperties"); values != nullptr && *values != false) {
    if (!is_object) problems.error(path + ".additionalProperties", "needs `type: object` beside it");
    if (!schema.properties.empty() && *values != true) {
      problems.error(path + ".additionalProperties", "cannot stand beside `properties`");
    }
  }
  return schema;
}

}  // namespace kedge
