#include "reconcilers/schema/changes/keyword_changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "reconcilers/schema/changes/expression.h"
#include "reconcilers/schema/changes/formats.h"
#include "reconcilers/schema/changes/values.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Texts = std::set<std::string>;

Texts only_in(const Texts& these, const Texts& others) {
  Texts rest;
  std::ranges::set_difference(these, others, std::inserter(rest, rest.end()));
  return rest;
}

Texts enum_texts(const Schema& schema) {
  Texts texts;
  for (const auto& value : schema.values) texts.insert(identity_of(value));
  return texts;
}

// Each rule by its text, with no white space but that in its strings.
std::map<std::string, std::string> rules_of(const Schema& schema) {
  std::map<std::string, std::string> rules;
  for (const auto& rule : schema.rules) {
    auto key =
        fmt::format("{}{}", fmt::join(tokens_of_expression(rule.expression), " "), rule.optional_old_self ? " ?" : "");
    rules[key == "oldSelf == self" ? "self == oldSelf" : key] = trim(rule.expression);
  }
  return rules;
}

// A branch of a junctor in a form that can be compared. Alternatives that ask for a field which no object of `old`
// can have are left out: they let nothing in, and keep nothing out.
Schema bare_branch(Schema branch, const Schema& old, const Schema& now) {
  const auto is_impossible = [&](const std::string& name) {
    const auto* added = now.property(name);
    return !old.properties.empty() && !old.keeps_unknown && !old.embedded_resource && old.property(name) == nullptr &&
           old.type == Schema::Type::kObject && added != nullptr && !added->default_value;
  };
  const auto is_dead = [&](const Schema& each) { return std::ranges::any_of(each.required, is_impossible); };
  branch.description.clear();
  for (auto* list : {&branch.any_of, &branch.one_of}) {
    if (!std::ranges::all_of(*list, is_dead)) std::erase_if(*list, is_dead);
  }
  for (auto* list : {&branch.all_of, &branch.any_of, &branch.one_of, &branch.none_of}) {
    for (auto& inner : *list) inner = bare_branch(std::move(inner), old, now);
  }
  for (auto& [name, inner] : branch.properties) inner = bare_branch(std::move(inner), {}, {});
  for (auto& inner : branch.each) inner = bare_branch(std::move(inner), {}, {});
  return branch;
}

Schema junctors_of(const Schema& schema) {
  Schema junctors{.all_of = schema.all_of, .any_of = schema.any_of, .one_of = schema.one_of, .none_of = schema.none_of};
  // The customary way to spell int-or-string out says nothing more.
  const Schema spelt{.any_of = {Schema::of(Schema::Type::kInteger), Schema::of(Schema::Type::kString)}};
  if (schema.int_or_string && to_json(Schema{.any_of = schema.any_of}) == to_json(spelt)) junctors.any_of.clear();
  return junctors;
}

std::multiset<std::string> branch_texts(const std::vector<Schema>& branches) {
  std::multiset<std::string> texts;
  for (const auto& branch : branches) texts.insert(identity_of(to_json(branch)));
  return texts;
}

class KeywordComparison {
 public:
  KeywordComparison(const Schema& before, const Schema& after) : before_(before), after_(after) {}

  std::vector<KeywordChange> all() {
    compare_enum();
    compare_bound("minimum", &Schema::minimum, &Schema::exclusive_minimum, 1);
    compare_bound("maximum", &Schema::maximum, &Schema::exclusive_maximum, -1);
    compare_multiple();
    compare_counts("Length", &Schema::min_length, &Schema::max_length);
    compare_counts("Items", &Schema::min_items, &Schema::max_items);
    compare_counts("Properties", &Schema::min_properties, &Schema::max_properties);
    note_change(!after_.pattern.empty(), "pattern", before_.pattern, after_.pattern);
    note_change(is_format_narrower(), "format", before_.format, after_.format);
    const auto default_text = [](const Schema& each) {
      return each.default_value ? identity_of(*each.default_value) : "";
    };
    note_change(true, "default", default_text(before_), default_text(after_));
    compare_merging();
    compare_junctors();
    compare_rules();
    return std::move(changes_);
  }

 private:
  // An empty text is a keyword that is not there.
  void note_change(bool is_breaking, std::string_view keyword, std::string_view before, std::string_view after) {
    if (before == after) return;
    if (before.empty() || after.empty()) {
      changes_.push_back(
          {is_breaking, fmt::format("{} {}{} is {}", keyword, before, after, before.empty() ? "added" : "removed")});
    } else {
      changes_.push_back({is_breaking, fmt::format("{} changes from {} to {}", keyword, before, after)});
    }
  }

  static std::string number_text(const auto& number) { return number ? fmt::to_string(*number) : ""; }

  void compare_enum() {
    const auto before = enum_texts(before_);
    const auto after = enum_texts(after_);
    if (before.empty() || after.empty()) {
      const auto text = [](const Texts& texts) { return fmt::to_string(fmt::join(texts, ", ")); };
      return note_change(before.empty(), "enum", text(before), text(after));
    }
    if (const auto lost = only_in(before, after); !lost.empty()) {
      changes_.push_back({true, fmt::format("enum loses {}", fmt::join(lost, ", "))});
    }
    if (const auto gained = only_in(after, before); !gained.empty()) {
      changes_.push_back({false, fmt::format("enum gains {}", fmt::join(gained, ", "))});
    }
  }

  // `inward` is the direction in which the bound lets less in.
  void compare_bound(std::string_view keyword, std::optional<double> Schema::* bound, bool Schema::* is_exclusive,
                     int inward) {
    const auto text = [&](const Schema& each) {
      return number_text(each.*bound) + (each.*bound && each.*is_exclusive ? " (exclusive)" : "");
    };
    const auto tightness = [&](const Schema& each) {
      return std::pair(each.*bound ? *(each.*bound) * inward : -HUGE_VAL, each.*bound && each.*is_exclusive);
    };
    note_change(tightness(after_) > tightness(before_), keyword, text(before_), text(after_));
  }

  void compare_multiple() {
    const auto before = whole_number(before_.multiple_of.value_or(0)).value_or(0);
    const auto after = whole_number(after_.multiple_of.value_or(0)).value_or(0);
    const bool divides = before_.type == Schema::Type::kInteger && before > 0 && after > 0 && before % after == 0;
    note_change(after_.multiple_of && !divides, "multipleOf", number_text(before_.multiple_of),
                number_text(after_.multiple_of));
  }

  void compare_counts(const std::string& what, std::optional<std::int64_t> Schema::* least,
                      std::optional<std::int64_t> Schema::* most) {
    note_change((after_.*least).value_or(0) > (before_.*least).value_or(0), "min" + what, number_text(before_.*least),
                number_text(after_.*least));
    note_change(after_.*most && (!(before_.*most) || after_.*most < before_.*most), "max" + what,
                number_text(before_.*most), number_text(after_.*most));
  }

  // A program that reads the object goes by these too, though the API server does not check them.
  bool is_format_narrower() const {
    return is_checked_format(after_.format) || after_.format.starts_with("k8s-") || after_.format == "int32" ||
           after_.format == "float";
  }

  // These decide how two writers' changes merge, as well as what is valid.
  void compare_merging() {
    const auto list_text = [](const Schema& each) {
      if (each.list_type != "map") return each.list_type.empty() ? "atomic" : each.list_type;
      return fmt::format("map by {}", fmt::join(Texts(each.list_keys.begin(), each.list_keys.end()), " and "));
    };
    const auto map_text = [](const Schema& each) { return each.map_type.empty() ? "granular" : each.map_type; };
    note_change(true, "the list type", list_text(before_), list_text(after_));
    note_change(true, "the map type", map_text(before_), map_text(after_));
  }

  void compare_junctors() {
    const auto before = junctors_of(before_);
    const auto after = junctors_of(after_);
    const auto old = bare_branch(before, before_, after_);
    const auto now = bare_branch(after, before_, after_);
    const auto compare = [&](std::string_view keyword, std::vector<Schema> Schema::* list, const auto& is_wider) {
      const auto texts = [&](const Schema& junctors) { return branch_texts(bare_branch(junctors, {}, {}).*list); };
      if (texts(before) == texts(after)) return;
      const auto* how = (before.*list).empty() ? "is added" : "changes";
      if ((after.*list).empty()) return changes_.push_back({false, fmt::format("{} is removed", keyword)});
      const bool is_safe = !(before.*list).empty() && is_wider(branch_texts(old.*list), branch_texts(now.*list));
      changes_.push_back({!is_safe, fmt::format("{} {}", keyword, how)});
    };
    compare("allOf", &Schema::all_of, [](const auto& a, const auto& b) { return std::ranges::includes(a, b); });
    compare("anyOf", &Schema::any_of, [](const auto& a, const auto& b) { return std::ranges::includes(b, a); });
    compare("oneOf", &Schema::one_of, std::equal_to());
    compare("not", &Schema::none_of, std::equal_to());
  }

  void compare_rules() {
    constexpr std::string_view kImmutable = "self == oldSelf";
    const auto before = rules_of(before_);
    const auto after = rules_of(after_);
    for (const auto& [key, text] : after) {
      if (before.contains(key)) continue;
      changes_.push_back({true, key == kImmutable ? "becomes immutable" : fmt::format("the rule {} is added", text)});
    }
    for (const auto& [key, text] : before) {
      if (after.contains(key)) continue;
      changes_.push_back(
          {false, key == kImmutable ? "is no longer immutable" : fmt::format("the rule {} is removed", text)});
    }
  }

  const Schema& before_;
  const Schema& after_;
  std::vector<KeywordChange> changes_;
};

}  // namespace

std::vector<KeywordChange> keyword_changes(const Schema& before, const Schema& after) {
  return KeywordComparison(before, after).all();
}

}  // namespace kedge
