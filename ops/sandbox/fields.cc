#include "ops/sandbox/fields.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <cctype>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace {

using Field = pb::ApiField;

// An order lasts this long, so that a transcript does not turn on the very millisecond of a read.
constexpr std::int64_t kShuffleMs = 600'000;

// Integers of either width are taken as numbers and as text.
std::optional<std::int64_t> integer_of(const json::value& value) {
  if (value.is_string()) return parse_integer(value.get_string());
  json::error_code error;
  const auto number = value.to_number<std::int64_t>(error);
  return error ? std::nullopt : std::optional(number);
}

bool is_base64(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  return text.size() % 4 == 0 && text.size() - digits.size() <= 2 && std::ranges::all_of(digits, [](unsigned char c) {
           return std::isalnum(c) != 0 || std::string_view("+/-_").contains(static_cast<char>(c));
         });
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
      if (!value.is_object() && is_described(field)) return "an object";
      break;
    default:
      if (!field.values().empty() && std::ranges::find(field.values(), text) == field.values().end()) {
        return fmt::format("one of {}", fmt::join(field.values(), ", "));
      }
      if (!value.is_string()) return "a string";
      if (field.base64() && !is_base64(text)) return "base64";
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

bool is_empty(const json::value& value) {
  return value.is_null() || value == "" || (value.is_array() && value.get_array().empty()) ||
         (value.is_object() && value.get_object().empty());
}

bool is_zero(const Field& field, const json::value& value) {
  if (!value.is_string()) return value == false || value == 0 || value == 0.0;
  const std::string_view text = value.get_string();
  if (field.type() == Field::INT64) return text == "0";
  if (field.type() == Field::DURATION) return text == "0s";
  return text.empty() || (!field.values().empty() && text == field.values(0) && text.ends_with("UNSPECIFIED"));
}

// Whether the server cannot tell this value from none.
bool is_unset(const Field& field, const json::value& value) {
  if (value.is_null()) return true;
  if (value.is_structured()) return is_empty(value) && !(field.whole() && field.shape() == Field::SINGLE);
  // A duration is a message of its own, and so is present even when zero; so is whatever overrides a default.
  const bool keeps_zero = field.keeps_zero() || field.type() == Field::DURATION || !field.default_().empty();
  return is_zero(field, value) && (field.zero_is_default() || !keeps_zero);
}

struct Normaliser {
  bool is_new = false;
  Verdict verdict;

  void refuse(std::string message) {
    if (verdict) verdict = invalid(std::move(message));
  }

  void object(const Fields& fields, json::object& resource, std::string_view parent, bool was_sent) {
    std::map<std::string_view, std::string_view> chosen;  // by one_of
    for (const Field& field : fields) {
      member(field, resource, parent);
      if (!resource.contains(field.name())) {
        const bool excused = !was_sent || field.type() == Field::BOOL || (field.write_only() && !is_new);
        if (field.required() && !excused) refuse(fmt::format("{} is required", join_path(parent, field.name())));
      } else if (!field.one_of().empty() && !chosen.emplace(field.one_of(), field.name()).second) {
        refuse(fmt::format("only one of {} and {} may be set", join_path(parent, chosen[field.one_of()]),
                           join_path(parent, field.name())));
      }
    }
  }

  void member(const Field& field, json::object& resource, std::string_view parent) {
    const json::value* given = resource.if_contains(field.name());
    if (given != nullptr && (is_unset(field, *given) || is_hollow(field, *given, parent))) {
      resource.erase(field.name());
      given = nullptr;
    }
    if (given == nullptr && !field.default_().empty()) {
      json::error_code error;
      given = &(resource[field.name()] = json::parse(field.default_(), error));
    }
    if (!is_described(field)) return;

    // Unless an object is `whole`, the defaults within it apply even if it was left out.
    const bool is_group = field.shape() == Field::SINGLE && !field.whole();
    const bool was_sent = given != nullptr;
    if (is_group && !was_sent && field.one_of().empty()) resource[field.name()].emplace_object();
    for (json::object* inner : objects_in(field, resource)) {
      object(field.fields(), *inner, join_path(parent, field.name()), was_sent);
    }
    if (is_group && is_empty(resource[field.name()]) && !(was_sent && field.required())) resource.erase(field.name());
  }

  // Whether it lacks its `present_when` field. If that is required, the rest may not be dropped in silence.
  bool is_hollow(const Field& field, const json::value& value, std::string_view parent) {
    if (field.present_when().empty() || !value.is_object()) return false;
    const json::value* decisive = value.get_object().if_contains(field.present_when());
    if (decisive != nullptr && !is_empty(*decisive)) return false;
    const Field* inner = find_field(field.fields(), field.present_when());
    if (inner != nullptr && inner->required() && !is_empty(value)) {
      refuse(fmt::format("{}.{} is required", join_path(parent, field.name()), inner->name()));
    }
    return true;
  }
};

json::value picked_value(const Field& field) {
  if (!field.values().empty()) return json::string(*field.values().rbegin());
  switch (field.type()) {
    case Field::BOOL:
      return true;
    case Field::INT32:
    case Field::NUMBER:
      return 42;
    case Field::INT64:
      return "42";
    case Field::DURATION:
      return "42s";
    case Field::TIMESTAMP:
      return "2042-01-01T00:00:00Z";
    default:
      return "picked-by-server";
  }
}

}  // namespace

const Field* find_field(const Fields& fields, std::string_view name) {
  const auto found = std::ranges::find_if(fields, [name](const Field& field) { return field.name() == name; });
  return found == fields.end() ? nullptr : &*found;
}

const Field* field_at(const Fields& fields, std::string_view path) {
  const auto dot = path.find('.');
  const Field* field = find_field(fields, path.substr(0, dot));
  return field == nullptr || dot == std::string_view::npos ? field : field_at(field->fields(), path.substr(dot + 1));
}

std::vector<json::object*> objects_in(const Field& field, json::object& parent) {
  std::vector<json::object*> objects;
  json::value* value = is_described(field) ? parent.if_contains(field.name()) : nullptr;
  if (value == nullptr) return objects;
  if (value->is_array()) {
    for (json::value& item : value->get_array()) objects.push_back(item.if_object());
  } else if (value->is_object() && field.shape() == Field::MAP) {
    for (auto& entry : value->get_object()) objects.push_back(entry.value().if_object());
  } else {
    objects.push_back(value->if_object());
  }
  std::erase(objects, nullptr);
  return objects;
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

Verdict normalise(const Fields& fields, json::object& resource, bool is_new) {
  Normaliser normaliser{is_new};
  normaliser.object(fields, resource, "", true);
  return normaliser.verdict;
}

void pick_values(const Fields& fields, json::object& resource) {
  for (const Field& field : fields) {
    if (field.server_picks() && field.shape() == Field::SINGLE && field.type() != Field::OBJECT) {
      resource.emplace(field.name(), picked_value(field));
    }
    for (json::object* inner : objects_in(field, resource)) pick_values(field.fields(), *inner);
  }
}

void hide_write_only(const Fields& fields, json::object& resource) {
  for (const Field& field : fields) {
    if (field.write_only()) resource.erase(field.name());
    for (json::object* inner : objects_in(field, resource)) hide_write_only(field.fields(), *inner);
  }
}

Verdict check_creatable(const Fields& fields, json::object& body) {
  for (const Field& field : fields) {
    if (field.after_create() && body.contains(field.name())) {
      return invalid(fmt::format("{} cannot be sent at create", field.name()));
    }
    for (json::object* inner : objects_in(field, body)) {
      if (Verdict verdict = check_creatable(field.fields(), *inner); !verdict) return verdict;
    }
  }
  return {};
}

void shuffle(json::array& items, const Moment& moment) {
  if (!moment.shuffles) return;
  // Not std::shuffle, which differs between libraries.
  for (std::size_t left = items.size(); left > 1; --left) {
    const std::uint64_t draw = stable_hash(fmt::format("{} {} draw", moment.now_ms / kShuffleMs, left)) >> 16U;
    if (draw % left != left - 1) items[left - 1].swap(items[draw % left]);
  }
}

void shuffle_sets(const Fields& fields, json::object& resource, const Moment& moment) {
  for (const Field& field : fields) {
    json::value* value = field.shape() == Field::SET ? resource.if_contains(field.name()) : nullptr;
    if (value != nullptr && value->is_array()) shuffle(value->get_array(), moment);
    for (json::object* inner : objects_in(field, resource)) shuffle_sets(field.fields(), *inner, moment);
  }
}

}  // namespace kedge::sandbox
