#include "reconcilers/schema/meaning.h"

#include <google/protobuf/util/time_util.h>
#include <re2/re2.h>

#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using google::protobuf::util::TimeUtil;

template <class Message>
std::optional<std::string> respell(std::string_view text) {
  Message message;
  if (!TimeUtil::FromString(std::string(text), &message)) return std::nullopt;
  return TimeUtil::ToString(message);
}

json::value as_number(const json::value& value) {
  if (const auto* text = value.if_string()) {
    if (const auto number = parse_integer(*text)) return *number;
    if (auto real = parse_json(*text); real && real->is_double()) return *real;
  }
  return value;
}

// The scalar in one spelling, with null for its zero.
json::value respelt(const pb::ApiField& field, const json::value* value) {
  if (!value || value->is_null()) return nullptr;
  switch (field.type()) {
    case pb::ApiField::BOOL:
      return *value == json::value(false) && !field.keeps_zero() ? json::value() : *value;
    case pb::ApiField::INT32:
    case pb::ApiField::INT64:
    case pb::ApiField::NUMBER: {
      auto number = as_number(*value);
      if (!number.is_number()) return number;
      const auto real = number.to_number<double>();
      return real == 0 && !field.keeps_zero()       ? json::value()
             : field.type() == pb::ApiField::NUMBER ? json::value(real)
                                                    : number;
    }
    default:
      break;
  }
  if (!value->is_string()) return *value;
  auto text = text_of(value);
  if (const auto spelt = field.holds_json() ? parse_json(text) : std::nullopt) text = canonical(*spelt);
  if (!field.link().empty()) text.erase(0, text.rfind('/') + 1);
  if (field.type() == pb::ApiField::DURATION) text = normal_duration(text).value_or(text);
  if (field.type() == pb::ApiField::TIMESTAMP) text = normal_timestamp(text).value_or(text);
  if (text.empty() || (field.type() == pb::ApiField::DURATION && text == "0s") ||
      (!field.values().empty() && text.ends_with("_UNSPECIFIED"))) {
    return nullptr;
  }
  return json::string(field.ignore_case() ? lower(text) : text);
}

json::value writable_value(const pb::ApiField& field, const json::value& value, bool is_item) {
  if (field.fields().empty()) return value;
  if (const auto* array = value.if_array()) {
    json::array items;
    for (const auto& item : *array) items.push_back(writable_value(field, item, true));
    return items;
  }
  if (!value.is_object()) return value;
  if (field.shape() != pb::ApiField::MAP || is_item) return writable_part(field.fields(), value.get_object());
  json::object entries;
  for (const auto& pair : value.get_object()) entries[pair.key()] = writable_value(field, pair.value(), true);
  return entries;
}

}  // namespace

std::optional<std::string> normal_duration(std::string_view text) {
  static const RE2 kDuration(R"([0-9]{1,11}(\.[0-9]{1,9})?s)");
  return RE2::FullMatch(text, kDuration) ? respell<google::protobuf::Duration>(text) : std::nullopt;
}

std::optional<std::string> normal_timestamp(std::string_view text) {
  return respell<google::protobuf::Timestamp>(text);
}

json::value default_of(const pb::ApiField& field) {
  return field.default_().empty() ? json::value() : *parse_json(field.default_());
}

json::value meaning_of(const pb::ApiField& field, const json::value* value) {
  auto meaning = respelt(field, value);
  const bool left_out = !value || to_wire(field, *value).is_null() || (meaning.is_null() && field.zero_is_default());
  if (!left_out || field.shape() != pb::ApiField::SINGLE) return meaning;
  const auto fallback = default_of(field);
  return respelt(field, &fallback);
}

bool is_zero(const pb::ApiField& field, const json::value* value) { return respelt(field, value).is_null(); }

json::value to_wire(const pb::ApiField& field, const json::value& value) {
  if (field.type() == pb::ApiField::INT64 && value.is_int64()) return json::string(std::to_string(value.get_int64()));
  const bool is_number = field.type() == pb::ApiField::INT32 || field.type() == pb::ApiField::NUMBER;
  if (is_number && !text_of(&value).empty()) return as_number(value);
  // No duration, time or enum is spelt "".
  const bool is_free_text = field.type() == pb::ApiField::STRING && field.values().empty();
  if (value.is_string() && value.get_string().empty() && !is_free_text) return nullptr;
  return value;
}

json::value from_wire(const pb::ApiField& field, const json::value& value) {
  if (field.sensitive()) return json::string(kSensitive);
  return field.type() == pb::ApiField::INT32 || field.type() == pb::ApiField::INT64 ? as_number(value) : value;
}

json::object writable_part(const ApiFields& fields, const json::object& resource) {
  json::object result;
  for (const auto& pair : resource) {
    // A field that is newer than the kind's file is carried over: to drop it from a masked object would clear it.
    const auto* field = find_api_field(fields, pair.key());
    if (field && field->output_only()) continue;
    result[pair.key()] = field ? writable_value(*field, pair.value(), false) : pair.value();
  }
  return result;
}

}  // namespace kedge
