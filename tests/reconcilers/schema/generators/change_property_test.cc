// Holds `schema diff` against `schema check` on random schemas, changes and values.
#include <gtest/gtest.h>

#include <random>

#include "reconcilers/schema/changes/change.h"
#include "reconcilers/schema/changes/validator.h"

namespace kedge {
namespace {

using enum Schema::Type;

// It draws from few names and values, so that they meet often.
class Chance {
 public:
  explicit Chance(unsigned seed) : random_(seed) {}

  Schema schema(int depth) {
    auto made = Schema::of(depth == 0 ? pick({kInteger, kNumber, kString, kString})
                                      : pick({kObject, kObject, kArray, kString, kInteger}));
    if (made.type == kArray || (made.type == kObject && one_in(5))) {
      made.each = {schema(depth - 1)};
    } else if (made.type == kObject) {
      for (int i = 0; i < 3; ++i) made.properties[name()] = schema(depth - 1);
    }
    while (one_in(2)) edit_keyword(made);
    return made;
  }

  void edit(Schema& target) {
    if (auto* field = target.property(name()); field != nullptr && !one_in(3)) return edit(*field);
    if (!target.each.empty() && one_in(2)) return edit(target.each.front());
    if (target.type == kObject && !target.is_map() && one_in(3)) {
      if (const auto key = name(); target.properties.erase(key) == 0) target.properties[key] = schema(pick({0, 0, 1}));
    } else if (target.type != kObject && target.type != kArray && one_in(4)) {
      target.type = pick({kInteger, kNumber, kString, kAny});
      target.int_or_string = target.type == kAny && one_in(2);
      target.keeps_unknown = target.type == kAny && !target.int_or_string;
    } else {
      edit_keyword(target);
    }
  }

  json::value value(const Schema& schema) {
    if (one_in(10)) return one_in(2) ? json::value() : scalar(kAny);
    if (schema.type == kArray) {
      json::array items;
      while (!one_in(3)) items.push_back(value(schema.each.front()));
      return items;
    }
    if (schema.type != kObject) return scalar(schema.type);
    json::object object;
    for (int i = pick({0, 1, 2, 3}); i > 0; --i) {
      const auto key = name();
      const auto* field = schema.is_map() ? &schema.each.front() : schema.property(key);
      if (field != nullptr || one_in(4)) object[key] = field != nullptr ? value(*field) : scalar(kAny);
    }
    return object;
  }

  bool one_in(unsigned count) { return random_() % count == 0; }

 private:
  template <typename Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[random_() % items.size()];
  }
  std::string name() { return pick({"a", "b", "c"}); }
  std::optional<std::int64_t> count() { return one_in(3) ? std::nullopt : std::optional(pick({0, 1, 2, 4})); }

  json::value scalar(Schema::Type type) {
    if (type == kString || (type == kAny && one_in(2))) return pick({"", "a", "ab", "2024-01-01"});
    return type != kInteger && one_in(3) ? json::value(1.5) : json::value(pick({0, 1, 2, 4}));
  }

  Schema branch() {
    if (one_in(4)) return {.min_length = count(), .max_properties = count()};
    return one_in(4) ? Schema{.none_of = {{.required = {name()}}}} : Schema{.required = {name()}};
  }

  template <typename Items>
  void grow_or_shrink(Items& items, typename Items::value_type item) {
    if (!items.empty() && one_in(2)) {
      items.erase(items.begin());
    } else {
      items.insert(items.end(), std::move(item));
    }
  }

  void edit_keyword(Schema& s) {
    const auto bound = [&] { return std::optional<double>(count()); };
    const auto field_rule = [&] {
      return "has(self." + name() + ")" + pick({"", " || size(self) > 1", " && self.a / 2 == 0"});
    };
    const std::vector<std::function<void()>> edits = {
        [&] { s.nullable = !s.nullable; },
        [&] { s.keeps_unknown = !s.keeps_unknown; },
        [&] { s.default_value = s.default_value ? std::nullopt : std::optional<json::value>(std::in_place, value(s)); },
        [&] { grow_or_shrink(s.values, value(s)); },
        [&] { grow_or_shrink(s.required, name()); },
        [&] { (one_in(2) ? s.minimum : s.maximum) = bound(); },
        [&] { (one_in(2) ? s.exclusive_minimum : s.exclusive_maximum) = one_in(2); },
        [&] { s.multiple_of = pick({1, 2, 4}); },
        [&] { *pick({&s.min_length, &s.min_items, &s.min_properties}) = count(); },
        [&] { *pick({&s.max_length, &s.max_items, &s.max_properties}) = count(); },
        [&] { s.pattern = pick({"", "a", "b"}); },
        [&] { s.format = pick({"", "date", "password"}); },
        [&] { s.list_type = pick({"", "atomic", "set"}); },
        [&] { grow_or_shrink(*pick({&s.all_of, &s.any_of, &s.one_of, &s.one_of}), branch()); },
        [&] { s.none_of = s.none_of.empty() ? std::vector{branch()} : std::vector<Schema>(); },
        [&] {
          grow_or_shrink(s.rules,
                         {s.type == kObject ? field_rule() : pick({"self / 2 == 0", "self / 2 == 0 || self == 4"})});
        }};
    edits[random_() % edits.size()]();
  }

  std::mt19937 random_;
};

// Kubernetes takes no CRD with a default that does not fit.
bool has_fitting_defaults(const Schema& schema, Validator& validator) {
  const auto fits = [&](const Schema& inner) { return has_fitting_defaults(inner, validator); };
  if (schema.default_value && !validator.check_value(*schema.default_value, schema).all().empty()) return false;
  return std::ranges::all_of(schema.each, fits) &&
         std::ranges::all_of(schema.properties, [&](const auto& pair) { return fits(pair.second); });
}

TEST(SchemaChanges, ASafeChangeRefusesNoValueThatWasValid) {
  constexpr unsigned kSeeds = 4000;
  constexpr int kValues = 30;
  Validator validator;
  int kept_by_safe = 0;
  int refused_by_breaking = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Chance chance(seed);
    const auto before = chance.schema(2);
    auto after = before;
    chance.edit(after);
    while (chance.one_in(3)) chance.edit(after);
    if (!has_fitting_defaults(before, validator) || !has_fitting_defaults(after, validator)) continue;
    const auto changes = schema_changes(before, after);
    const bool is_safe = std::ranges::none_of(changes, &SchemaChange::is_breaking);
    for (int i = 0; i < kValues; ++i) {
      const auto value = chance.value(before);
      if (!validator.check_value(value, before).all().empty()) continue;
      const bool is_refused = validator.check_value(value, after).has_error();
      ASSERT_FALSE(is_safe && is_refused) << "seed " << seed << ": " << to_text(value) << "\n"
                                          << to_text(to_json(before)) << "\n"
                                          << to_text(to_json(after));
      kept_by_safe += is_safe && !changes.empty() ? 1 : 0;
      refused_by_breaking += is_refused ? 1 : 0;
    }
  }
  EXPECT_GT(kept_by_safe, 5000);
  EXPECT_GT(refused_by_breaking, 2000);
}

}  // namespace
}  // namespace kedge
