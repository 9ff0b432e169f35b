#pragma once

#include <boost/container/map.hpp>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/problems.h"

namespace kedge {

// The shape of a value, in the part of OpenAPI v3 that a CRD may use. Every generator reads or makes this.
struct Schema {
  enum class Type { kAny, kBoolean, kInteger, kNumber, kString, kArray, kObject };

  static Schema of(Type type, std::string description = {});
  static Schema list_of(Schema item);
  static Schema map_of(Schema value);

  bool is_map() const { return type == Type::kObject && !each.empty(); }
  // Null if there is none.
  const Schema* property(std::string_view name) const;
  Schema* property(std::string_view name);

  Type type = Type::kAny;
  std::string description;

  boost::container::map<std::string, Schema, std::less<>> properties;
  std::set<std::string, std::less<>> required;
  std::vector<Schema> each;  // One at most: the items of an array, or the values of a map.

  bool nullable = false;
  bool keeps_unknown = false;  // x-kubernetes-preserve-unknown-fields
  bool int_or_string = false;
  bool embedded_resource = false;
  std::string list_type;  // "atomic", "set" or "map"
  std::vector<std::string> list_keys;
  std::string map_type;

  std::string format;
  std::string pattern;
  json::array values;  // of an enum
  std::optional<json::value> default_value;
  std::optional<double> minimum, maximum, multiple_of;
  bool exclusive_minimum = false;
  bool exclusive_maximum = false;
  std::optional<std::int64_t> min_length, max_length, min_items, max_items, min_properties, max_properties;

  std::vector<Schema> all_of, any_of, one_of;
  std::vector<Schema> none_of;  // One at most: `not`.

  struct Rule {
    std::string expression;  // CEL
    std::string message;
    bool optional_old_self = false;  // It also applies where there is no earlier object.
  };
  std::vector<Rule> rules;  // x-kubernetes-validations
};

// "string", and "" for kAny.
std::string_view name_of(Schema::Type type);

// As it stands in a CRD, with sorted keys.
json::object to_json(const Schema& schema);

// `path` is where the value stands in its document. What is wrong goes to `problems`, and is left out of the result.
Schema read_schema(const json::value& value, const std::string& path, Problems& problems);

}  // namespace kedge
