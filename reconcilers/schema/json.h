#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Reaching into JSON whose shape nobody has vouched for: what is missing, null or of another type reads as absent.
namespace kedge {

namespace json = boost::json;

std::optional<json::value> parse_json(std::string_view text);
std::optional<json::object> parse_object(std::string_view text);
inline json::object parse_or_empty(std::string_view text) { return parse_object(text).value_or(json::object()); }
// An object would be copied whole to become a value, so it has overloads of its own.
std::string to_text(const json::value& value);
std::string to_text(const json::object& object);

// With sorted keys, so that equal values give equal text.
std::string canonical(const json::value& value);
std::string canonical(const json::object& object);

const json::value* member(const json::value* value, std::string_view key);
const json::value* find(const json::object& object, std::span<const std::string> path);
const json::value* find(const json::object& object, std::string_view dotted);

std::string text_of(const json::value* value);
const json::object& object_of(const json::value* value);
const json::array& array_of(const json::value* value);
bool is_true(const json::value* value);

inline std::string text_in(const json::value* value, std::string_view key) { return text_of(member(value, key)); }
inline std::string text_at(const json::object& object, std::string_view dotted) {
  return text_of(find(object, dotted));
}

// Makes the objects on the way.
void put(json::object& object, std::span<const std::string> path, json::value value);
void put(json::object& object, std::string_view dotted, json::value value);
void erase(json::object& object, std::span<const std::string> path);
void erase(json::object& object, std::string_view dotted);
// What `from` lacks there is erased.
void copy_at(const json::object& from, json::object& to, std::string_view dotted);
// Gives each object in `value`, at any depth, the members that only its like in `whole` has.
void add_missing(json::value& value, const json::value* whole);

}  // namespace kedge
