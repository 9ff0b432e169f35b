#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reconcilers/schema/changes/keyword_changes.h"
#include "reconcilers/schema/changes/validator.h"
#include "reconcilers/schema/changes/values.h"

namespace kedge {
namespace {

constexpr std::size_t kMostTriedFields = 12;

Schema undescribed(Schema schema) {
  schema.description.clear();
  for (auto* list : {&schema.all_of, &schema.any_of, &schema.one_of, &schema.none_of, &schema.each}) {
    for (auto& inner : *list) inner = undescribed(std::move(inner));
  }
  for (auto& [name, inner] : schema.properties) inner = undescribed(std::move(inner));
  return schema;
}

Schema junctors_of(const Schema& schema) {
  auto junctors = undescribed(
      {.all_of = schema.all_of, .any_of = schema.any_of, .one_of = schema.one_of, .none_of = schema.none_of});
  // The customary way to spell int-or-string out says nothing more.
  const Schema spelt{.any_of = {Schema::of(Schema::Type::kInteger), Schema::of(Schema::Type::kString)}};
  if (schema.int_or_string && to_json(Schema{.any_of = junctors.any_of}) == to_json(spelt)) junctors.any_of.clear();
  return junctors;
}

std::multiset<std::string> branch_texts(const std::vector<Schema>& branches) {
  std::multiset<std::string> texts;
  for (const auto& branch : branches) texts.insert(identity_of(to_json(branch)));
  return texts;
}

// Whether it asks only which fields are there. Their names go to `names`.
bool asks_only_presence(Schema schema, std::set<std::string>& names) {
  names.insert(schema.required.begin(), schema.required.end());
  schema.required.clear();
  for (auto* list : {&schema.all_of, &schema.any_of, &schema.one_of, &schema.none_of}) {
    for (auto& branch : std::exchange(*list, {})) {
      if (!asks_only_presence(std::move(branch), names)) return false;
    }
  }
  return to_json(schema).empty();
}

// Tries the new junctors on every choice of fields that an old object could have.
bool admits_each_choice(const Schema& before, Schema old, const Schema& now, bool kept_unknown) {
  std::set<std::string> named;
  if (before.type != Schema::Type::kObject || !asks_only_presence(old, named) || !asks_only_presence(now, named))
    return false;
  std::vector<std::string> possible;
  for (const auto& name : named) {
    const auto* field = before.property(name);
    const bool is_free =
        kept_unknown || before.is_map() || name == "apiVersion" || name == "kind" || name == "metadata";
    if (field != nullptr ? !admits_nothing(*field) : is_free) possible.push_back(name);
    if (before.required.contains(name)) old.required.insert(name);
  }
  if (possible.size() > kMostTriedFields) return false;
  Validator validator;
  for (std::size_t choice = 0; choice < std::size_t{1} << possible.size(); ++choice) {
    json::object object;
    for (std::size_t i = 0; i < possible.size(); ++i) {
      if ((choice >> i) % 2 == 1) object[possible[i]] = true;
    }
    if (!validator.check_value(object, old).has_error() && validator.check_value(object, now).has_error()) return false;
  }
  return true;
}

}  // namespace

bool admits_nothing(const Schema& schema) {
  return !schema.nullable && !schema.none_of.empty() && to_json(undescribed(schema.none_of.front())).empty();
}

std::vector<KeywordChange> junctor_changes(const Schema& before, const Schema& after, bool kept_unknown) {
  const auto old = junctors_of(before);
  const auto now = junctors_of(after);
  std::vector<KeywordChange> changes;
  const auto compare = [&](std::string_view keyword, std::vector<Schema> Schema::* list, const auto& is_wider) {
    const auto from = branch_texts(old.*list);
    const auto to = branch_texts(now.*list);
    if (from == to) return;
    if (to.empty()) return changes.push_back({false, fmt::format("{} is removed", keyword)});
    changes.push_back(
        {from.empty() || !is_wider(from, to), fmt::format("{} {}", keyword, from.empty() ? "is added" : "changes")});
  };
  compare("allOf", &Schema::all_of, [](const auto& from, const auto& to) { return std::ranges::includes(from, to); });
  compare("anyOf", &Schema::any_of, [](const auto& from, const auto& to) { return std::ranges::includes(to, from); });
  compare("oneOf", &Schema::one_of, std::equal_to());
  compare("not", &Schema::none_of, std::equal_to());
  if (std::ranges::any_of(changes, &KeywordChange::is_breaking) && admits_each_choice(before, old, now, kept_unknown)) {
    for (auto& change : changes) change.is_breaking = false;
  }
  return changes;
}

}  // namespace kedge
