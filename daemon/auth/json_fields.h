#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

namespace kedge::auth {

// The error completes "the file ..." or "the answer ...". It never quotes the text.
std::expected<boost::json::object, std::string> parse_json_object(std::string_view text);

// Empty if the field is absent or of another type.
std::string text_field(const boost::json::object& object, std::string_view name);
const boost::json::object& object_field(const boost::json::object& object, std::string_view name);

// Takes a number or its decimal text, as token services send either.
std::optional<std::int64_t> integer_field(const boost::json::object& object, std::string_view name);

}  // namespace kedge::auth
