#include "ops/sandbox/decode.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <optional>
#include <utility>

#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace {

using Field = pb::ApiField;

// Integers of either width are taken as numbers and as text.
std::optional<std::int64_t> integer_of(const json::value& value) {
  if (value.is_string()) return parse_integer(value.get_string());
  json::error_code error;
  const auto number = value.to_number<std::int64_t>(error);
  return error ? std::nullopt : std::optional(number);
}

// Respells the value if it fits the field; else says what would.
std::optional<std::string> misfit(const Field& field, json::value& value) {
  const std::string_view text = value.is_string() ? std::string_view(value.get_string()) : std::string_view();
  switch (field.type()) {
    case Field::BOOL:
      if (!value.is_bool()) return "true or false";
      break;
    case Field::INT32: {
      const auto integer = integer_of(value);
      if (!integer || !std::in_range<std::int32_t>(*integer)) return "a 32-bit integer";
      value = *integer;
      break;
    }
    case Field::INT64: {
      const auto integer = integer_of(value);
      if (!integer) return "a 64-bit integer";
      value = std::to_string(*integer);
      break;
    }
    case Field::NUMBER:
      if (!value.is_number()) return "a number";
      break;
    case Field::DURATION: {
      const auto duration = parse_duration(text);
      if (!duration) return "a duration in seconds, such as \"600s\"";
      value = format_duration(*duration);
      break;
    }
    case Field::TIMESTAMP: {
      const auto time = parse_time(text);
      if (!time) return "an RFC 3339 time";
      value = format_time(*time);
      break;
    }
    case Field::OBJECT:
      if (!value.is_object()) return "an object";
      break;
    default:
      if (!field.values().empty() && std::ranges::find(field.values(), text) == field.values().end()) {
        return fmt::format("one of {}", fmt::join(field.values(), ", "));
      }
      if (!value.is_string()) return "a string";
  }
  return std::nullopt;
}

struct Decoder {
  Nulls nulls = Nulls::kInFields;
  Verdict verdict;

  void refuse(std::string_view path, std::string_view why) {
    if (verdict) verdict = invalid(fmt::format("{} {}", path, why));
  }

  void object(const Fields& fields, json::object& body, std::string_view parent) {
    for (auto& member : body) {
      const std::string path = join_path(parent, member.key());
      const Field* field = find_field(fields, member.key());
      if (field == nullptr || field->in_query()) {
        refuse(path, "is not a field of the body");
        continue;
      }
      if (field->output_only()) refuse(path, "is output-only, and must not be sent");
      if (!member.value().is_null()) shaped(*field, member.value(), path);
    }
  }

  void shaped(const Field& field, json::value& value, const std::string& path) {
    if (field.shape() == Field::SINGLE) {
      single(field, value, path);
    } else if (field.shape() == Field::MAP && value.is_object()) {
      for (auto& entry : value.get_object()) {
        if (entry.value().is_null() && nulls == Nulls::kInMapsToo) continue;
        single(field, entry.value(), join_path(path, entry.key()));
      }
    } else if (field.shape() != Field::MAP && value.is_array()) {
      std::size_t index = 0;
      for (json::value& item : value.get_array()) single(field, item, fmt::format("{}[{}]", path, index++));
    } else {
      refuse(path, field.shape() == Field::MAP ? "must be a map" : "must be a list");
    }
  }

  void single(const Field& field, json::value& value, std::string_view path) {
    if (const auto wanted = misfit(field, value)) {
      refuse(path, fmt::format("must be {}, not {}", *wanted, json::serialize(value)));
    } else if (is_described(field)) {
      object(field.fields(), value.get_object(), path);
    }
  }
};

}  // namespace

const Field* find_field(const Fields& fields, std::string_view name) {
  const auto found = std::ranges::find_if(fields, [name](const Field& field) { return field.name() == name; });
  return found == fields.end() ? nullptr : &*found;
}

bool is_described(const Field& field) {
  return field.type() == Field::OBJECT && (field.whole() || !field.fields().empty());
}

std::string join_path(std::string_view parent, std::string_view name) {
  return parent.empty() ? std::string(name) : fmt::format("{}.{}", parent, name);
}

Verdict decode(const Fields& fields, json::object& body, Nulls nulls) {
  Decoder decoder{nulls};
  decoder.object(fields, body, "");
  return decoder.verdict;
}

Result<json::value> decode_parameter(const Field& field, std::string_view text) {
  json::value value = json::string(text);
  if (field.type() == Field::BOOL && (text == "true" || text == "false")) value = text == "true";
  Decoder decoder;
  decoder.single(field, value, field.name());
  if (!decoder.verdict) return std::unexpected(decoder.verdict.error());
  return value;
}

}  // namespace kedge::sandbox
