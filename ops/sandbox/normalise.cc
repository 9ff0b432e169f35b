#include "ops/sandbox/normalise.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <map>
#include <vector>

namespace kedge::sandbox {
namespace {

using Field = pb::ApiField;

// The objects that a field holds, whatever its shape.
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
  const bool keeps_zero = field.type() == Field::DURATION || !field.default_().empty();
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
    if (is_group && is_empty(resource[field.name()])) resource.erase(field.name());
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

}  // namespace kedge::sandbox
