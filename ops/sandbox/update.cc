#include "ops/sandbox/update.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <functional>
#include <span>

#include "ops/sandbox/document.h"
#include "ops/sandbox/fields.h"

namespace kedge::sandbox {
namespace {

using Field = pb::ApiField;
using Path = std::span<const std::string_view>;

const json::object& inner_object(const json::object& parent, std::string_view key) {
  static const json::object kEmpty;
  const json::value* value = parent.if_contains(key);
  return value != nullptr && value->is_object() ? value->get_object() : kEmpty;
}

bool is_within_path(std::string_view inner, std::string_view outer) {
  return inner.starts_with(outer) && (inner.size() == outer.size() || inner[outer.size()] == '.');
}

// Methods that share a URL are one call to the server.
bool is_same_call(const pb::Method& one, const pb::Method& other) {
  return one.verb() == other.verb() && one.path() == other.path();
}

// Whether this is the call that changes all of a field.
bool changes(const pb::Api& api, const pb::Method& method, std::string_view path) {
  bool is_named = false;
  bool is_general = false;
  for (const pb::Method& update : api.update()) {
    const bool names = std::ranges::any_of(update.fields(), std::bind_front(is_within_path, path));
    if (names && is_same_call(update, method)) return true;
    is_named = is_named || names;
    is_general = is_general || (update.fields().empty() && is_same_call(update, method));
  }
  return is_general && !is_named;
}

// What the call changes of a top-level field: all of it, some paths within it, or nothing.
std::vector<std::string_view> changed_within(const pb::Api& api, const pb::Method& method, std::string_view field) {
  if (changes(api, method, field)) return {field};
  std::vector<std::string_view> paths;
  for (const pb::Method& update : api.update()) {
    for (const std::string& path : update.fields()) {
      if (is_same_call(update, method) && is_within_path(path, field)) paths.emplace_back(path);
    }
  }
  return paths;
}

// Why a mask may not name this path; empty if it may.
std::string_view objection(const Fields& fields, Path path) {
  const Field* field = find_field(fields, path.front());
  if (field == nullptr) return "is not a field";
  if (field->output_only()) return "is output-only";
  if (field->immutable() || field->in_query()) return "is immutable";
  if (path.size() == 1) return field->masked_within() ? "is only changed field by field" : "";
  if (field->shape() != Field::SINGLE) return "leads into a list or a map, which is only replaced whole";
  if (field->type() != Field::OBJECT) return "is not a field";
  return is_described(*field) ? objection(field->fields(), path.subspan(1)) : "";
}

void copy_path(const json::object& from, json::object& to, Path path) {
  const json::value* value = from.if_contains(path.front());
  const bool given = value != nullptr && !value->is_null();
  if (path.size() > 1) {
    if (!given && !to.contains(path.front())) return;
    copy_path(inner_object(from, path.front()), object_at(to, path.front()), path.subspan(1));
  } else if (given) {
    to[path.front()] = *value;
  } else {
    to.erase(path.front());
  }
}

Verdict apply_mask(const pb::Api& api, const pb::Method& method, const json::object& body, std::string_view mask,
                   json::object& after) {
  if (mask.empty()) return invalid("updateMask is required, and must name at least one field");
  for (const std::string_view entry : split(mask, ',')) {
    const auto path = split(entry, '.');
    const auto is_named = [entry](const std::string& field) { return is_within_path(field, entry); };
    std::string_view why = entry == "name" ? "is immutable" : objection(api.fields(), path);
    if (why.empty() && !changes(api, method, entry) && !std::ranges::any_of(method.fields(), is_named))
      why = "is changed by another call";
    if (!why.empty()) return invalid(fmt::format("updateMask names \"{}\", which {}", entry, why));
    copy_path(body, after, path);
  }
  return {};
}

Verdict apply_body(const pb::Api& api, const pb::Method& method, const json::object& body, json::object& after) {
  if (method.body() == pb::Method::WHOLE) {
    for (const Field& field : api.fields()) {
      if (field.in_query()) continue;
      for (const std::string_view path : changed_within(api, method, field.name())) copy_at(body, after, path);
    }
    return {};
  }
  if (!method.send().empty() && method.body() == pb::Method::CHANGED) {
    for (const auto& member : body) {
      const auto is_in_it = [&](const std::string& path) { return is_within_path(path, member.key()); };
      if (std::ranges::none_of(method.fields(), is_in_it))
        return invalid(fmt::format("{} is changed by another call", std::string_view(member.key())));
    }
    for (const std::string& path : method.fields()) {
      if (value_at(body, path) != nullptr) copy_at(body, after, path);
    }
    return {};
  }
  for (const auto& member : body) {
    const std::string_view name = member.key();
    if (changed_within(api, method, name).empty()) return invalid(fmt::format("{} is changed by another call", name));
    if (method.body() == pb::Method::CHANGED && method.unwrap().empty()) copy_at(body, after, name);
  }
  if (method.body() == pb::Method::MERGE_PATCH) {
    merge_patch(after, body);
  } else if (!method.unwrap().empty()) {
    copy_at(body, after, method.unwrap());
  } else if (method.verb() == "POST" && method.fields_size() == 1) {
    copy_at(body, after, method.fields(0));  // A setter that is given nothing clears its field.
  }
  return {};
}

// For a call whose URL says what its one field becomes.
Verdict apply_url(const Subject& subject, const pb::Method& method, const json::object& body, json::object& after) {
  if (method.body() == pb::Method::NONE && !body.empty()) return invalid("this call takes no fields");
  const Field* field = method.fields().empty() ? nullptr : field_at(subject.kind.api.fields(), method.fields(0));
  if (field == nullptr) return {};
  json::error_code error;
  const Result<json::value> value = method.when().empty()
                                        ? decode_parameter(*field, parameter(subject.parameters, "value"))
                                        : json::parse(method.when(), error);
  if (!value) return std::unexpected(value.error());
  place_at(after, method.fields(0)) = *value;
  return {};
}

bool is_nested(const Field& field) { return is_described(field) && field.shape() == Field::SINGLE; }

// To replace an object does not remove from it what the caller could not have sent.
void keep_server_values(const Fields& fields, const json::object& before, json::object& after) {
  for (const Field& field : fields) {
    const json::value* value = before.if_contains(field.name());
    if (value == nullptr) continue;
    if (field.output_only() || (field.immutable() && (field.write_only() || field.server_picks()))) {
      after.emplace(field.name(), *value);
    } else if (is_nested(field) && (!field.whole() || after.contains(field.name()))) {
      keep_server_values(field.fields(), inner_object(before, field.name()), object_at(after, field.name()));
    }
  }
}

bool is_replaced(const Field& field, const json::object& before, const json::object& after) {
  if (!before.contains(field.name()) || !after.contains(field.name())) return false;
  if (!field.ignore_case()) return differ_at(before, after, field.name());
  const std::string from(text_at(before, field.name()));
  const std::string to(text_at(after, field.name()));
  return strcasecmp(from.c_str(), to.c_str()) != 0;
}

Verdict check_changes(const Fields& fields, const json::object& before, const json::object& after,
                      std::string_view parent) {
  for (const Field& field : fields) {
    if (!differ_at(before, after, field.name())) continue;
    const std::string path = join_path(parent, field.name());
    if (field.immutable()) return invalid(fmt::format("{} is immutable", path));
    if (field.grows_only() && integer_at(after, field.name()) < integer_at(before, field.name())) {
      return invalid(fmt::format("{} can only grow", path));
    }
    if (field.set_or_clear() && is_replaced(field, before, after)) {
      return invalid(fmt::format("{} cannot go from one value to another: clear it, then set it", path));
    }
    const bool comes_or_goes = field.whole() && before.contains(field.name()) != after.contains(field.name());
    if (!is_nested(field) || comes_or_goes) continue;
    auto verdict =
        check_changes(field.fields(), inner_object(before, field.name()), inner_object(after, field.name()), path);
    if (!verdict) return verdict;
  }
  return {};
}

}  // namespace

Answer updated(const Subject& subject, const pb::Method& method, const json::object& body) {
  const pb::Api& api = subject.kind.api;
  const json::object& before = subject.before;
  for (const Field& field : api.fields()) {
    // Such a field tends to belong to the create request alone, where Google would not even know its name here.
    if (field.write_only() && field.immutable() && body.contains(field.name())) {
      return invalid(fmt::format("{} can only be sent at create", field.name()));
    }
  }
  json::object after = before;
  Verdict verdict;
  if (method.body() == pb::Method::NONE || !method.when().empty()) {
    verdict = apply_url(subject, method, body, after);
  } else if (method.mask() == pb::Method::NO_MASK) {
    verdict = apply_body(api, method, body, after);
  } else {
    verdict = apply_mask(api, method, body, subject.request.mask, after);
  }
  copy_at(before, after, "name");
  for (const auto& fill : subject.kind.own_fills()) copy_at(before, after, fill.path());
  for (const auto& [path, fields] : subject.kind.rules.tokens) copy_at(before, after, path);
  keep_server_values(api.fields(), before, after);
  if (verdict) verdict = normalise(api.fields(), after, false);
  if (verdict) verdict = check_changes(api.fields(), before, after, "");
  if (!verdict) return std::unexpected(verdict.error());
  return after;
}

}  // namespace kedge::sandbox
