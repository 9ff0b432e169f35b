#include "ops/sandbox/projects.h"

#include <fmt/core.h>

#include <boost/json/value.hpp>
#include <cstdint>

#include "ops/sandbox/document.h"
#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace {

// A number that no known id hashes to belongs to the project with this prefix and that number.
constexpr std::string_view kUnnamed = "project-";
constexpr std::uint64_t kLeastNumber = 100'000'000'000;
constexpr std::size_t kNumberDigits = 12;

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

std::string Projects::number_of(std::string_view id) {
  if (id.starts_with(kUnnamed) && id.size() == kUnnamed.size() + kNumberDigits) {
    if (const auto digits = id.substr(kUnnamed.size()); is_number(digits)) return std::string(digits);
  }
  return std::to_string(kLeastNumber + stable_hash(id) % (9 * kLeastNumber));
}

std::optional<std::string> Projects::asked_for(std::string_view method, const Url& url) {
  if (method != "GET" || (!url.host.empty() && url.host != kHost)) return std::nullopt;
  auto parameters = match("/v1/projects/{id}", url.path);
  if (!parameters) parameters = match("/v3/projects/{id}", url.path);
  if (!parameters) return std::nullopt;
  const std::string& id = parameters->at("id");
  return percent_decode(id).value_or(id);
}

Answer Projects::get(const std::string& id_or_number, const Url& url) {
  if (!url.query.empty() && url.query != "alt=json") {
    return invalid(fmt::format("this call does not take ?{}", url.query));
  }
  remember(id_or_number);
  const std::string number = is_number(id_or_number) ? id_or_number : number_of(id_or_number);
  const std::string& id = ids_.try_emplace(number, std::string(kUnnamed) + number).first->second;
  if (url.path.starts_with("/v1/")) {
    return json::object{{"projectNumber", number}, {"projectId", id}, {"name", id}, {"lifecycleState", "ACTIVE"}};
  }
  return json::object{{"name", "projects/" + number}, {"projectId", id}, {"displayName", id}, {"state", "ACTIVE"}};
}

bool Projects::is_search(std::string_view method, const Url& url) {
  return method == "GET" && (url.host.empty() || url.host == kHost) && url.path == "/v3/projects:search";
}

bool Projects::is_test_of_permissions(std::string_view method, const Url& url) {
  constexpr std::string_view kVerb = ":testIamPermissions";
  const std::string_view path = url.path;
  return method == "POST" && (url.host.empty() || url.host == kHost) && path.ends_with(kVerb) &&
         match("/v3/projects/{id}", path.substr(0, path.size() - kVerb.size()));
}

Answer Projects::test_permissions(std::string_view body, std::string_view denied, std::string_view untestable) {
  const auto request = parse_object(body);
  if (!request) return request;
  const auto* asked = request->if_contains("permissions");
  if (asked == nullptr || !asked->is_array() || request->size() != 1) return invalid("give permissions, as a list");
  json::array held;
  for (const auto& permission : asked->get_array()) {
    const std::string name(permission.is_string() ? permission.get_string().c_str() : "");
    const auto is_in = [&](std::string_view list) {
      return fmt::format(",{},", list).contains(fmt::format(",{},", name));
    };
    if (name.empty() || name.contains('*') || is_in(untestable))
      return invalid(fmt::format("a project has no permission {}", name));
    if (!is_in(denied)) held.push_back(permission);
  }
  json::object answer;
  if (!held.empty()) answer["permissions"] = std::move(held);
  return answer;
}

void Projects::remember(std::string_view id) {
  if (!id.empty() && !is_number(id)) ids_[number_of(id)] = id;
}

}  // namespace kedge::sandbox
