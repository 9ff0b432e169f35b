#include "ops/sandbox/versions.h"

#include <fmt/core.h>

#include "ops/sandbox/document.h"
#include "ops/sandbox/fields.h"

namespace kedge::sandbox {
namespace {

// Returns the name of one field that it took out, or "".
std::string_view drop_other_versions(const Fields& fields, json::object& resource, std::string_view base_path) {
  std::string_view dropped;
  for (const pb::ApiField& field : fields) {
    if (!field.base_path().empty() && field.base_path() != base_path && resource.erase(field.name()) > 0)
      dropped = field.name();
    for (json::object* inner : objects_in(field, resource)) {
      if (const auto name = drop_other_versions(field.fields(), *inner, base_path); !name.empty()) dropped = name;
    }
  }
  return dropped;
}

void move_links(json::object& holder, std::string_view from, std::string_view to);

void move_links(json::value& value, std::string_view from, std::string_view to) {
  if (json::array* items = value.if_array()) {
    for (json::value& item : *items) move_links(item, from, to);
  } else if (json::object* holder = value.if_object()) {
    move_links(*holder, from, to);
  } else if (json::string* link = value.if_string(); link != nullptr && link->starts_with("https://")) {
    if (const auto at = link->find(from); at != json::string::npos) link->replace(at, from.size(), to);
  }
}

void move_links(json::object& holder, std::string_view from, std::string_view to) {
  for (auto& member : holder) {
    // These hold the caller's own text, whatever it looks like.
    if (member.key() != "description" && member.key() != "value") move_links(member.value(), from, to);
  }
}

}  // namespace

std::string_view base_path_in(const Kind& kind, std::string_view path) {
  const bool is_other = !kind.other_base_path.empty() && path.starts_with(kind.other_base_path);
  return is_other ? kind.other_base_path : kind.api.base_path();
}

Verdict read_version(Call& call) {
  const pb::Api& api = call.kind->api;
  if (call.base_path != api.base_path()) move_links(call.body, call.base_path, api.base_path());
  if (call.kind->other_base_path.empty() || (call.action != Action::kCreate && call.action != Action::kUpdate))
    return {};
  const std::string_view field = drop_other_versions(api.fields(), call.body, call.base_path);
  return field.empty() ? Verdict() : invalid(fmt::format("{} is not a field in {}", field, call.base_path));
}

void show_version(const Call& call, json::object& answer) {
  const pb::Api& api = call.kind->api;
  if (call.kind->other_base_path.empty()) return;
  if (call.base_path != api.base_path()) return move_links(answer, api.base_path(), call.base_path);
  drop_other_versions(api.fields(), answer, call.base_path);
  json::value* items = call.action == Action::kList ? answer.if_contains(api.list().items()) : nullptr;
  if (items == nullptr) return;
  const auto drop_in = [&](json::value& list) {
    for (json::value& item : list.as_array()) drop_other_versions(api.fields(), item.as_object(), call.base_path);
  };
  if (items->is_array()) return drop_in(*items);
  for (auto& scope : items->as_object()) drop_in(scope.value().as_object().begin()->value());
}

}  // namespace kedge::sandbox
