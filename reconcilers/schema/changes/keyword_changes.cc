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

bool is_immutability(const Schema::Rule& rule) {
  const auto tokens = fmt::to_string(fmt::join(tokens_of_expression(rule.expression), " "));
  return tokens == "self == oldSelf" || tokens == "oldSelf == self";
}

// Whether an object that passes the one rule passes the other.
bool ensures(const Schema::Rule& rule, const Schema::Rule& other) {
  if (rule.optional_old_self != other.optional_old_self) return false;
  if (is_immutability(rule) && is_immutability(other)) return true;
  if (tokens_of_expression(rule.expression) == tokens_of_expression(other.expression)) return true;
  const auto premise = parse_expression(rule.expression);
  const auto conclusion = parse_expression(other.expression);
  return premise && conclusion && uses_old_self(rule.expression) == uses_old_self(other.expression) &&
         implies(*premise, *conclusion);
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

  void compare_rules() {
    for (const auto& rule : after_.rules) {
      if (std::ranges::any_of(before_.rules, [&](const auto& old) { return ensures(old, rule); })) continue;
      changes_.push_back(
          {true, is_immutability(rule) ? "becomes immutable" : "gains the rule " + trim(rule.expression)});
    }
    for (const auto& rule : before_.rules) {
      if (std::ranges::any_of(after_.rules, [&](const auto& now) { return ensures(now, rule); })) continue;
      changes_.push_back(
          {false, is_immutability(rule) ? "is no longer immutable" : "no longer needs " + trim(rule.expression)});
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
