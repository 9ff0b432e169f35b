#include "reconcilers/schema/changes/decoding.h"

#include <algorithm>
#include <array>

#include "reconcilers/schema/changes/place.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::array<std::string_view, 15> kMetadataFields = {"annotations",
                                                              "creationTimestamp",
                                                              "deletionGracePeriodSeconds",
                                                              "deletionTimestamp",
                                                              "finalizers",
                                                              "generateName",
                                                              "generation",
                                                              "labels",
                                                              "managedFields",
                                                              "name",
                                                              "namespace",
                                                              "ownerReferences",
                                                              "resourceVersion",
                                                              "selfLink",
                                                              "uid"};

class Decoder {
 public:
  explicit Decoder(Problems& problems) : problems_(problems) {}

  // A list that keeps unknown fields does so for its items.
  void decode(json::value& value, const Schema& schema, const ValuePlace& place, bool keeps_unknown = false) {
    if (value.is_null() && !schema.nullable && schema.default_value) value = *schema.default_value;
    keeps_unknown = keeps_unknown || schema.keeps_unknown;
    if (value.is_array() && schema.type == Schema::Type::kArray && !schema.each.empty()) {
      std::size_t index = 0;
      for (auto& item : value.get_array()) decode(item, schema.each.front(), place.item(index++), keeps_unknown);
    } else if (value.is_object() && (schema.type == Schema::Type::kObject || !schema.properties.empty())) {
      decode_object(value.get_object(), schema, place, keeps_unknown, schema.embedded_resource);
    }
  }

  void decode_object(json::object& object, const Schema& schema, const ValuePlace& place, bool keeps_unknown,
                     bool is_resource) {
    for (const auto& [name, property] : schema.properties) {
      if (property.default_value) object.emplace(name, *property.default_value);
    }
    if (is_resource) check_header(object, place);
    std::vector<std::string> dropped;
    for (auto& pair : object) {
      const std::string_view key = pair.key();
      if (is_resource && (key == "apiVersion" || key == "kind" || key == "metadata")) continue;
      const auto* inner = schema.property(key);
      if (inner == nullptr && schema.is_map()) inner = &schema.each.front();
      if (inner == nullptr && keeps_unknown) continue;
      if (inner == nullptr) refuse_unknown(key, schema, place);
      if (inner == nullptr || is_dropped_null(pair.value(), *inner)) {
        dropped.emplace_back(key);
      } else {
        decode(pair.value(), *inner, place.field(key));
      }
    }
    for (const auto& key : dropped) object.erase(key);
  }

 private:
  // A null in place of a list stays and is refused, as by server-side apply: its writer may take it for an empty list.
  static bool is_dropped_null(const json::value& value, const Schema& schema) {
    return value.is_null() && !schema.nullable && !schema.default_value && schema.type != Schema::Type::kArray;
  }

  void refuse_unknown(std::string_view key, const Schema& schema, const ValuePlace& place) {
    std::vector<std::string> names;
    for (const auto& [name, property] : schema.properties) names.push_back(name);
    problems_.error(place.field(key).text(), "unknown field" + suggestion(key, names));
  }

  void check_header(const json::object& object, const ValuePlace& place) {
    for (const auto* key : {"apiVersion", "kind"}) {
      if (text_at(object, key).empty()) problems_.error(place.field(key).text(), "is required");
    }
    const auto* metadata = find(object, "metadata");
    const auto inside = place.field("metadata");
    if (metadata != nullptr && !metadata->is_object()) problems_.error(inside.text(), "must be an object");
    for (const auto& pair : object_of(metadata)) {
      const auto at = inside.field(pair.key());
      if (std::ranges::count(kMetadataFields, at.key) == 0) problems_.error(at.text(), "unknown field");
      if (at.key != "labels" && at.key != "annotations") continue;
      for (const auto& entry : object_of(&pair.value())) {
        if (entry.value().is_string() || entry.value().is_null()) continue;
        problems_.error(at.field(entry.key()).text(), "must be a string");
      }
    }
  }

  Problems& problems_;
};

}  // namespace

void decode_value(json::value& value, const Schema& schema, bool is_resource, Problems& problems) {
  if (!is_resource || !value.is_object()) return Decoder(problems).decode(value, schema, {});
  Decoder(problems).decode_object(value.get_object(), schema, {}, schema.keeps_unknown, true);
}

}  // namespace kedge
