#include "ops/sandbox/update.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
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

// Whether this is the call that changes a top-level field.
bool changes(const pb::Api& api, const pb::Method& method, std::string_view field) {
  auto owner = std::ranges::find_if(api.update(), [field](const pb::Method& update) {
    return std::ranges::find(update.fields(), field) != update.fields().end();
  });
  if (owner == api.update().end()) {
    owner = std::ranges::find_if(api.update(), [](const pb::Method& update) { return update.fields().empty(); });
  }
  return owner != api.update().end() && owner->verb() == method.verb() && owner->path() == method.path();
}

// Why a mask may not name this path; empty if it may.
std::string_view objection(const Fields& fields, Path path) {
  const Field* field = find_field(fields, path.front());
  if (field == nullptr) return "is not a field";
  if (field->output_only()) return "is output-only";
  if (field->immutable() || field->in_query()) return "is immutable";
  if (path.size() == 1) return "";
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

void copy_field(const json::object& from, json::object& to, std::string_view name) { copy_path(from, to, {&name, 1}); }

Verdict apply_mask(const pb::Api& api, const pb::Method& method, const json::object& body, std::string_view mask,
                   json::object& after) {
  if (mask.empty()) return invalid("updateMask is required, and must name at least one field");
  for (const std::string_view entry : split(mask, ',')) {
    const auto path = split(entry, '.');
    std::string_view why = entry == "name" ? "is immutable" : objection(api.fields(), path);
    if (why.empty() && !changes(api, method, path.front())) why = "is changed by another call";
    if (!why.empty()) return invalid(fmt::format("updateMask names \"{}\", which {}", entry, why));
    copy_path(body, after, path);
  }
  return {};
}

Verdict apply_body(const pb::Api& api, const pb::Method& method, const json::object& body, json::object& after) {
  if (method.body() == pb::Method::WHOLE) {
    for (const Field& field : api.fields()) {
      if (!field.in_query() && changes(api, method, field.name())) copy_field(body, after, field.name());
    }
    return {};
  }
  for (const auto& member : body) {
    const std::string_view name = member.key();
    if (!changes(api, method, name)) return invalid(fmt::format("{} is changed by another call", name));
    if (method.body() == pb::Method::CHANGED) copy_field(body, after, name);
  }
  if (method.body() == pb::Method::MERGE_PATCH) merge_patch(after, body);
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

Answer updated(const pb::Api& api, const pb::Method& method, const json::object& before, const json::object& body,
               std::string_view mask) {
  for (const Field& field : api.fields()) {
    // Such a field tends to belong to the create request alone, where Google would not even know its name here.
    if (field.write_only() && field.immutable() && body.contains(field.name())) {
      return invalid(fmt::format("{} can only be sent at create", field.name()));
    }
  }
  json::object after = before;
  Verdict verdict = method.mask() == pb::Method::NO_MASK ? apply_body(api, method, body, after)
                                                         : apply_mask(api, method, body, mask, after);
  copy_field(before, after, "name");
  keep_server_values(api.fields(), before, after);
  if (verdict) verdict = normalise(api.fields(), after, false);
  if (verdict) verdict = check_changes(api.fields(), before, after, "");
  if (!verdict) return std::unexpected(verdict.error());
  return after;
}

}  // namespace kedge::sandbox
