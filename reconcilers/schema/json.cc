#include "reconcilers/schema/json.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::size_t kScratchBytes = 4096;

json::value sorted(const json::value& value, const json::storage_ptr& scratch);

json::object sorted(const json::object& object, const json::storage_ptr& scratch) {
  boost::container::small_vector<const json::key_value_pair*, 16> pairs;
  for (const auto& pair : object) pairs.push_back(&pair);
  std::ranges::sort(pairs, {}, [](const auto* pair) { return std::string_view(pair->key()); });
  json::object result(pairs.size(), scratch);
  for (const auto* pair : pairs) result.emplace(pair->key(), sorted(pair->value(), scratch));
  return result;
}

json::value sorted(const json::value& value, const json::storage_ptr& scratch) {
  if (const auto* object = value.if_object()) return sorted(*object, scratch);
  const auto* array = value.if_array();
  if (!array) return json::value(value, scratch);  // NOLINT(modernize-return-braced-init-list): that is an array.
  json::array items(scratch);
  items.reserve(array->size());
  for (const auto& item : *array) items.push_back(sorted(item, scratch));
  return items;
}

template <class Value>
std::string sorted_text(const Value& value) {
  unsigned char bytes[kScratchBytes];  // NOLINT(modernize-avoid-c-arrays): the resource takes no other.
  json::monotonic_resource scratch(bytes);
  return json::serialize(sorted(value, &scratch));
}

const json::value* member_named(const json::object& object, std::string_view key) {
  const auto* found = object.if_contains(key);
  return found && !found->is_null() ? found : nullptr;
}

}  // namespace

std::optional<json::value> parse_json(std::string_view text) {
  if (text.empty()) return std::nullopt;
  json::error_code error;
  json::parse_options options;
  options.max_depth = 2 * limits::kNesting;  // A manifest at the limit still fits inside a request or a plan.
  auto value = json::parse(text, error, {}, options);
  if (error) return std::nullopt;
  return std::optional<json::value>(std::in_place, std::move(value));
}

std::optional<json::object> parse_object(std::string_view text) {
  auto value = parse_json(text);
  if (!value || !value->is_object()) return std::nullopt;
  return std::move(value->get_object());
}

std::string to_text(const json::value& value) { return json::serialize(value); }
std::string to_text(const json::object& object) { return json::serialize(object); }

std::string canonical(const json::value& value) { return sorted_text(value); }
std::string canonical(const json::object& object) { return sorted_text(object); }

const json::value* member(const json::value* value, std::string_view key) {
  return member_named(object_of(value), key);
}

const json::value* find(const json::object& object, std::span<const std::string> path) {
  if (path.empty()) return nullptr;
  const auto* found = member_named(object, path.front());
  for (const auto& key : path.subspan(1)) found = member(found, key);
  return found;
}

const json::value* find(const json::object& object, std::string_view dotted) {
  const auto dot = dotted.find('.');
  const auto* found = member_named(object, dotted.substr(0, dot));
  return dot == std::string_view::npos ? found : find(object_of(found), dotted.substr(dot + 1));
}

std::string text_of(const json::value* value) {
  return value && value->is_string() ? std::string(value->get_string()) : std::string();
}

const json::object& object_of(const json::value* value) {
  static const json::object kEmpty;
  return value && value->is_object() ? value->get_object() : kEmpty;
}

const json::array& array_of(const json::value* value) {
  static const json::array kEmpty;
  return value && value->is_array() ? value->get_array() : kEmpty;
}

bool is_true(const json::value* value) { return value && value->is_bool() && value->get_bool(); }

void put(json::object& object, std::span<const std::string> path, json::value value) {
  auto& slot = object[path.front()];
  if (path.size() == 1) {
    slot = std::move(value);
    return;
  }
  put(slot.is_object() ? slot.get_object() : slot.emplace_object(), path.subspan(1), std::move(value));
}

void erase(json::object& object, std::span<const std::string> path) {
  if (path.size() == 1) {
    object.erase(path.front());
  } else if (auto* inner = object.if_contains(path.front()); inner && inner->is_object()) {
    erase(inner->get_object(), path.subspan(1));
  }
}

void put(json::object& object, std::string_view dotted, json::value value) {
  put(object, split(dotted, '.'), std::move(value));
}

void erase(json::object& object, std::string_view dotted) { erase(object, split(dotted, '.')); }

void copy_at(const json::object& from, json::object& to, std::string_view dotted) {
  const auto* value = find(from, dotted);
  value ? put(to, dotted, *value) : erase(to, dotted);
}

void add_missing(json::value& value, const json::value* whole) {
  if (!value.is_object()) return;
  for (const auto& pair : object_of(whole))
    add_missing(value.get_object().emplace(pair.key(), pair.value()).first->value(), &pair.value());
}

}  // namespace kedge
