#include "ops/sandbox/document.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>
#include <utility>

#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace {

Verdict check_value(const Option& option, const json::value& value) {
  if (option.type == Option::Type::kText && !value.is_string()) {
    return invalid(fmt::format("{} must be a string", option.key));
  }
  if (option.type == Option::Type::kFlag && !value.is_bool()) {
    return invalid(fmt::format("{} must be true or false", option.key));
  }
  if (option.type == Option::Type::kInteger &&
      (!value.is_int64() || value.get_int64() < option.least || value.get_int64() > option.most)) {
    return invalid(fmt::format("{} must be a whole number from {} to {}", option.key, option.least, option.most));
  }
  return {};
}

}  // namespace

Result<json::object> parse_object(std::string_view text) {
  if (text.empty()) return json::object();
  json::error_code error;
  json::value value = json::parse(text, error);
  if (error) return invalid(fmt::format("the body is not JSON: {}", error.message()));
  if (!value.is_object()) return invalid("the body must be a JSON object");
  return std::move(value.get_object());
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

const json::value* value_at(const json::object& document, std::string_view path) {
  const auto dot = path.find('.');
  const json::value* value = document.if_contains(path.substr(0, dot));
  if (value == nullptr || dot == std::string_view::npos) return value;
  return value->is_object() ? value_at(value->get_object(), path.substr(dot + 1)) : nullptr;
}

bool is_on(const json::object& document, std::string_view path) {
  const json::value* value = value_at(document, path);
  return value != nullptr && *value == true;
}

std::string_view text_at(const json::object& document, std::string_view path) {
  const json::value* value = value_at(document, path);
  return value != nullptr && value->is_string() ? std::string_view(value->get_string()) : std::string_view();
}

std::int64_t integer_at(const json::object& document, std::string_view path) {
  const json::value* value = value_at(document, path);
  if (value != nullptr && value->is_int64()) return value->get_int64();
  return parse_integer(text_at(document, path)).value_or(0);
}

bool differ_at(const json::object& one, const json::object& other, std::string_view path) {
  const json::value* left = value_at(one, path);
  const json::value* right = value_at(other, path);
  return left != nullptr && right != nullptr ? *left != *right : left != right;
}

json::object& object_at(json::object& document, std::string_view key) {
  json::value& value = document[key];
  return value.is_object() ? value.get_object() : value.emplace_object();
}

json::value& place_at(json::object& document, std::string_view path) {
  const auto dot = path.find('.');
  if (dot == std::string_view::npos) return document[path];
  return place_at(object_at(document, path.substr(0, dot)), path.substr(dot + 1));
}

void erase_at(json::object& document, std::string_view path, Prune prune) {
  const auto dot = path.find('.');
  const std::string_view key = path.substr(0, dot);
  if (dot != std::string_view::npos) {
    json::value* inner = document.if_contains(key);
    if (inner == nullptr || !inner->is_object()) return;
    erase_at(inner->get_object(), path.substr(dot + 1), prune);
    if (prune == Prune::kNo || !inner->get_object().empty()) return;
  }
  document.erase(key);
}

void copy_at(const json::object& from, json::object& to, std::string_view path) {
  if (const json::value* value = value_at(from, path); value != nullptr && !value->is_null()) {
    place_at(to, path) = *value;
  } else {
    erase_at(to, path);
  }
}

void merge_patch(json::object& document, const json::object& patch) {
  for (const auto& [key, value] : patch) {
    if (value.is_null()) {
      document.erase(key);
    } else if (value.is_object()) {
      merge_patch(object_at(document, key), value.get_object());
    } else {
      document[key] = value;
    }
  }
}

Verdict check_options(const json::object& body, std::initializer_list<Option> options) {
  for (const auto& member : body) {
    const std::string_view key = member.key();
    const Option* option = std::ranges::find(options, key, &Option::key);
    if (option == options.end()) {
      std::string known;
      for (const Option& other : options) known.append(known.empty() ? "" : ", ").append(other.key);
      return invalid(fmt::format("unknown key \"{}\": the keys are {}", key, known));
    }
    if (Verdict verdict = check_value(*option, member.value()); !verdict) return verdict;
  }
  return {};
}

}  // namespace kedge::sandbox
