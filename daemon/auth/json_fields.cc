#include "daemon/auth/json_fields.h"

#include <algorithm>
#include <boost/json/stream_parser.hpp>
#include <charconv>
#include <utility>

namespace kedge::auth {

std::expected<boost::json::object, std::string> parse_json_object(std::string_view text) {
  boost::json::stream_parser parser;
  boost::json::error_code error;
  const std::string_view understood = text.substr(0, parser.write(text.data(), text.size(), error));
  if (!error) parser.finish(error);
  if (error) {
    const auto line = 1 + std::count(understood.begin(), understood.end(), '\n');
    return std::unexpected("is not valid JSON (line " + std::to_string(line) + ": " + error.message() + ")");
  }
  boost::json::value value = parser.release();
  if (!value.is_object()) return std::unexpected("is not a JSON object");
  return std::move(value.get_object());
}

std::string text_field(const boost::json::object& object, std::string_view name) {
  const auto* value = object.if_contains(name);
  return value != nullptr && value->is_string() ? std::string(value->get_string()) : std::string();
}

const boost::json::object& object_field(const boost::json::object& object, std::string_view name) {
  static const boost::json::object kEmpty;
  const auto* value = object.if_contains(name);
  return value != nullptr && value->is_object() ? value->get_object() : kEmpty;
}

std::optional<std::int64_t> integer_field(const boost::json::object& object, std::string_view name) {
  const auto* value = object.if_contains(name);
  if (value == nullptr) return std::nullopt;
  if (value->is_string()) {
    const auto& text = value->get_string();
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
  }
  boost::json::error_code error;
  const auto number = value->to_number<std::int64_t>(error);
  return error ? std::nullopt : std::optional(number);
}

}  // namespace kedge::auth
