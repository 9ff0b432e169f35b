#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/changes/change.h"
#include "reconcilers/schema/changes/expression.h"
#include "reconcilers/schema/changes/keyword_changes.h"
#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

std::string type_words(const Schema& schema) {
  if (schema.int_or_string) return "int-or-string";
  if (schema.is_map()) return "map";
  return schema.type == Schema::Type::kAny ? "any" : std::string(name_of(schema.type));
}

// Whether every value of the one type is a value of the other.
bool is_wider_type(const Schema& before, const Schema& after) {
  const auto from = type_words(before);
  const auto to = type_words(after);
  if (to == "map") return from == "object" && before.properties.empty() && !before.keeps_unknown;
  if (to == "any") return before.each.empty() && before.type != Schema::Type::kObject;
  return (from == "integer" && to == "number") || ((from == "integer" || from == "string") && to == "int-or-string");
}

// Where two schemas are compared, and what the schemas around them make of that place.
struct Setting {
  std::string path;
  bool is_status = false;
  // The list around it keeps unknown fields, and so its items do.
  bool kept_unknown = false;
  bool keeps_unknown = false;
  // A condition on an outer value would notice a new default, or a null that used to be dropped.
  bool is_watched = false;
  // The names that the rules on outer values use. To a rule, a type or a format is part of a field's meaning.
  std::set<std::string> ruled_names;
  bool is_ruled = false;
};

class SchemaComparison {
 public:
  void compare(const Schema& before, const Schema& after, Setting setting) {
    for (const auto& rule : after.rules) {
      if (uses_old_self(rule.expression) && !rule.optional_old_self) continue;
      setting.is_ruled = true;
      for (auto& token : tokens_of_expression(rule.expression)) setting.ruled_names.insert(std::move(token));
    }
    if (!compare_type(before, after, setting)) return;
    compare_nullable(before, after, setting);
    for (auto& change : keyword_changes(before, after))
      note(change.is_breaking, setting.path, std::move(change.message));
    if (setting.is_ruled && before.format != after.format) note(true, setting.path, "a rule sees the change of format");

    setting.kept_unknown = setting.kept_unknown || before.keeps_unknown;
    setting.keeps_unknown = setting.keeps_unknown || after.keeps_unknown;
    for (auto& change : junctor_changes(before, after, setting.kept_unknown)) {
      note(change.is_breaking, setting.path, std::move(change.message));
    }
    compare_unknown(before, after, setting);
    setting.is_watched = setting.is_watched || setting.is_ruled || !after.values.empty() || after.max_properties ||
                         after.list_type == "set" || looks_inside(after);
    compare_fields(before, after, setting);
    if (!before.each.empty() && !after.each.empty()) {
      auto inner = setting;
      inner.path += "[*]";
      if (after.is_map()) inner.kept_unknown = inner.keeps_unknown = false;
      compare(before.each.front(), after.each.front(), std::move(inner));
    }
  }

  std::vector<SchemaChange> changes;

 private:
  static bool looks_inside(const Schema& schema) {
    return !schema.all_of.empty() || !schema.any_of.empty() || !schema.one_of.empty() || !schema.none_of.empty();
  }

  void note(bool is_breaking, const std::string& path, std::string message) {
    changes.push_back({is_breaking, path, std::move(message)});
  }

  // Returns whether there is more to compare.
  bool compare_type(const Schema& before, const Schema& after, const Setting& setting) {
    if (type_words(before) == type_words(after)) return true;
    const bool is_wider = is_wider_type(before, after) && !(after.is_map() && setting.kept_unknown);
    note(!is_wider || setting.is_status || setting.is_ruled, setting.path,
         fmt::format("the type changes from {} to {}", type_words(before), type_words(after)));
    return is_wider;
  }

  void compare_nullable(const Schema& before, const Schema& after, const Setting& setting) {
    if (before.nullable == after.nullable) return;
    if (before.nullable) return note(true, setting.path, "may no longer be null");
    const bool is_noticed = setting.is_watched || !after.values.empty() || before.default_value;
    note(setting.is_status || is_noticed, setting.path,
         is_noticed ? "may now be null, so a null that used to be dropped meets other conditions" : "may now be null");
  }

  void compare_unknown(const Schema& before, const Schema& after, const Setting& setting) {
    if (before.keeps_unknown != after.keeps_unknown && type_words(before) == type_words(after)) {
      note(!setting.keeps_unknown, setting.path,
           after.keeps_unknown ? "now keeps unknown fields" : "no longer keeps unknown fields");
    }
    if (before.embedded_resource != after.embedded_resource) {
      note(true, setting.path,
           after.embedded_resource ? "becomes an embedded resource" : "is no longer an embedded resource");
    }
  }

  static Setting field_setting(const Setting& outer, const std::string& name) {
    // A rule spells some names with escapes.
    const bool is_named =
        outer.ruled_names.contains(name) || std::ranges::any_of(outer.ruled_names, [&](const auto& word) {
          return word.contains("__") || (word.contains(name) && word.find_first_of("'\"") <= 1);
        });
    return {.path = child_path(outer.path, name),
            .is_status = outer.is_status || (outer.path.empty() && name == "status"),
            .is_watched = outer.is_watched,
            .ruled_names = outer.ruled_names,
            .is_ruled = is_named};
  }

  void compare_fields(const Schema& before, const Schema& after, const Setting& setting) {
    std::set<std::string> names(before.required.begin(), before.required.end());
    names.insert(after.required.begin(), after.required.end());
    for (const auto* schema : {&before, &after}) {
      for (const auto& [name, field] : schema->properties) names.insert(name);
    }
    for (const auto& name : names) {
      compare_field(before, after, name, setting);
    }
  }

  void compare_field(const Schema& before, const Schema& after, const std::string& name, const Setting& outer) {
    const auto setting = field_setting(outer, name);
    const auto* implied = outer.path.empty() || outer.path == "metadata" || after.embedded_resource
                              ? header_field(outer.path == "metadata" ? setting.path : name)
                              : nullptr;
    const auto* old = before.property(name) != nullptr ? before.property(name) : implied;
    const auto* now = after.property(name) != nullptr ? after.property(name) : implied;
    const bool is_required = after.required.contains(name) && (now == nullptr || !now->default_value);
    const bool was_refused = old != nullptr && admits_nothing(*old);
    if (now != nullptr && (old == nullptr || (was_refused && !admits_nothing(*now)))) {
      return note_added(*now, is_required, old == nullptr && outer.kept_unknown, setting);
    }
    if (old != nullptr && now == nullptr) return note(true, setting.path, "the field is removed");
    if (before.required.contains(name) != after.required.contains(name)) {
      const bool was_required = before.required.contains(name);
      note(was_required ? setting.is_status : is_required, setting.path,
           was_required ? "is no longer required" : "becomes required");
    }
    if (old != nullptr && !was_refused) compare(*old, *now, setting);
  }

  // A resource has these whether or not its schema lists them.
  static const Schema* header_field(const std::string& name) {
    static const auto kText = Schema::of(Schema::Type::kString);
    static const auto kMetadata = Schema::of(Schema::Type::kObject);
    if (name == "metadata") return &kMetadata;
    static const std::set<std::string> kTexts = {"apiVersion", "kind", "metadata.generateName", "metadata.name"};
    return kTexts.contains(name) ? &kText : nullptr;
  }

  void note_added(const Schema& field, bool is_required, bool was_free, const Setting& setting) {
    if (is_required) return note(true, setting.path, "a required field is added");
    if (was_free) return note(true, setting.path, "the field is added where any value was kept");
    if (field.default_value && setting.is_watched) {
      return note(true, setting.path, "the field is added with a default, which a condition around it may refuse");
    }
    note(false, setting.path, field.default_value ? "the field is added, with a default" : "the field is added");
  }
};

}  // namespace

std::vector<SchemaChange> schema_changes(const Schema& before, const Schema& after) {
  SchemaComparison comparison;
  comparison.compare(before, after, {});
  return std::move(comparison.changes);
}

}  // namespace kedge
