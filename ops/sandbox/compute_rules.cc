#include "ops/sandbox/compute_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/sandbox/compute_balancing_rules.h"
#include "ops/sandbox/document.h"
#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace compute {
namespace {

bool mentions(const json::value& value, std::string_view wanted) {
  if (const auto* text = value.if_string()) return name_in(*text) == wanted;
  if (const auto* items = value.if_array()) {
    return std::ranges::any_of(*items, [&](const json::value& item) { return mentions(item, wanted); });
  }
  return value.is_object() &&
         std::ranges::any_of(value.get_object(), [&](const auto& pair) { return mentions(pair.value(), wanted); });
}

std::string project_prefix(const Subject& subject) {
  return fmt::format("projects/{}/", parameter(subject.parameters, "project"));
}

}  // namespace

std::string name_in(std::string_view link) {
  const auto at = link.find("projects/");
  return std::string(at == std::string_view::npos ? link : link.substr(at));
}

void add_identity(const Subject& subject, json::object& resource, std::string_view kind,
                  std::initializer_list<std::string_view> links) {
  const std::int64_t now_ms = subject.store.moment().now_ms;
  resource["kind"] = fmt::format("compute#{}", kind);
  resource["selfLink"] = full_link(subject, subject.name);
  resource.emplace("id", std::to_string(stable_hash(fmt::format("{} {}", subject.name, now_ms)) >> 1U));
  resource.emplace("creationTimestamp", format_time(Seconds::from_ms(now_ms)));
  const auto segments = split(subject.name, '/');
  if (segments[2] != "global") {
    resource[segments[2] == "zones" ? "zone" : "region"] = full_link(subject, leading_segments(subject.name, 4));
  }
  const auto spell = [&](json::value& link) {
    if (link.is_string()) link = full_link(subject, link.get_string());
  };
  for (const std::string_view key : links) {
    json::value* value = resource.if_contains(key);
    if (value == nullptr) continue;
    spell(*value);
    if (value->is_array()) std::ranges::for_each(value->get_array(), spell);
  }
}

const json::object* linked(const Subject& subject, std::string_view type, std::string_view link) {
  return subject.store.table(type).find(name_in(link));
}

Verdict check_linked(const Subject& subject, std::string_view type, std::string_view link) {
  const std::string name = name_in(link);
  if (!name.starts_with(project_prefix(subject)) || linked(subject, type, name) != nullptr) return {};
  return not_found(name);
}

json::array users_of(const Subject& subject, std::string_view value, std::initializer_list<Use> uses) {
  json::array users;
  for (const Use& use : uses) {
    const auto visit = [&](const std::string& name, const json::object& resource) {
      const json::value* field = resource.if_contains(use.field);
      if (field != nullptr && mentions(*field, value)) users.emplace_back(full_link(subject, name));
      return true;
    };
    subject.store.table(use.type).scan(project_prefix(subject), "", Table::View::kCurrent, visit);
  }
  return users;
}

Verdict check_unused(const Subject& subject, std::string_view value, std::initializer_list<Use> uses) {
  const json::array users = users_of(subject, value, uses);
  if (users.empty()) return {};
  auto refusal = invalid(fmt::format("{} is in use by {}", subject.name, name_in(users.front().get_string())));
  refusal.error().reason = "resourceInUseByAnotherResource";
  return refusal;
}

}  // namespace compute

RuleBook compute_rules() {
  RuleBook book = compute::network_rules();
  book.merge(compute::disk_rules());
  book.merge(compute::balancing_rules());
  return book;
}

}  // namespace kedge::sandbox
