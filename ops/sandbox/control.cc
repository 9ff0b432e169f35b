#include "ops/sandbox/control.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ops/sandbox/document.h"
#include "ops/sandbox/methods.h"
#include "ops/sandbox/policies.h"
#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kResourcePath = "resources/";

Answer under(std::string_view key, json::value value) {
  json::object answer;
  answer[key] = std::move(value);
  return answer;
}

std::unexpected<Error> no_route(std::string_view route) {
  return std::unexpected(
      Error{404, "NOT_FOUND", fmt::format("{} is not a control route: see kedge-sandbox --help", route)});
}

Subject by_hand(World& world, const Kind& kind, std::string_view name) {
  return subject_of(world.store, kind, match(kind.api.name(), name).value_or(Parameters()), nullptr);
}

Answer list_resources(World& world, std::string_view prefix) {
  json::object resources;
  for (const auto& entry : world.kinds) {
    const auto visit = [&](const std::string& name, const json::object& resource) {
      resources[name] = present(by_hand(world, *entry.second, name), resource);
      return true;
    };
    world.store.table(entry.first).scan(prefix, "", Table::View::kCurrent, visit);
  }
  for (const std::string& name : world.store.table(kPolicyTable).names(prefix)) {
    resources[name] = stored_policy(world.store, name);
  }
  return under("resources", std::move(resources));
}

void delete_resources(World& world, std::string_view prefix) {
  for (const auto& [type, kind] : world.kinds) {
    for (const std::string& name : world.store.table(type).names(prefix)) erase(by_hand(world, *kind, name));
  }
  std::erase_if(world.store.tombstones, [&](const auto& entry) { return entry.first.second.starts_with(prefix); });
  Table& policies = world.store.table(kPolicyTable);
  for (const std::string& name : policies.names(prefix)) policies.write(name, std::nullopt);
}

// Services can share a form of name. The host tells them apart, and failing that, which of them has the resource.
const Kind* kind_of(World& world, const std::string& name, std::string_view host) {
  const Kind* best = nullptr;
  for (const auto& [type, kind] : world.kinds) {
    if (kind->is_container || !match(kind->api.name(), name)) continue;
    if (kind->api.host() == host) return kind;
    const auto rank = [&](const Kind& one) {
      return std::pair(world.store.table(one.type).find(name) != nullptr, !one.yields);
    };
    if (best == nullptr || rank(*kind) > rank(*best)) best = kind;
  }
  return best;
}

Answer handle_policy(World& world, std::string_view method, const std::string& name, json::object body) {
  const std::string owner = name.substr(0, name.size() - kPolicySuffix.size());
  const bool is_there = std::ranges::any_of(world.kinds, [&](const auto& entry) {
    const Kind& kind = *entry.second;
    if (kind.is_container) return match(kind.api.name(), owner).has_value();
    return kind.api.has_iam() && world.store.table(kind.type).find(owner) != nullptr;
  });
  if (!is_there) return not_found(name);
  json::object policy = stored_policy(world.store, name);
  if (method == "GET") return policy;
  if (method == "PATCH") {
    merge_patch(policy, body);
    return write_policy(world.store, name, std::move(policy));
  }
  if (method != "PUT" && method != "DELETE") return no_route(fmt::format("{} {}", method, name));
  return write_policy(world.store, name, std::move(body));
}

Answer handle_resource(World& world, std::string_view method, const Url& url, json::object body) {
  const auto name = percent_decode(url.path.substr(kControlPath.size() + kResourcePath.size()));
  if (!name) return std::unexpected(name.error());
  if (name->ends_with(kPolicySuffix)) return handle_policy(world, method, *name, std::move(body));
  const Kind* kind = kind_of(world, *name, url.host);
  if (method == "PUT") {
    if (kind == nullptr) return invalid(fmt::format("no kind has names like {}", *name));
    return replace_by_hand(by_hand(world, *kind, *name), std::move(body));
  }
  const json::object* resource = kind == nullptr ? nullptr : world.store.table(kind->type).find(*name);
  if (resource == nullptr) return not_found(*name);
  if (method == "GET") return present(by_hand(world, *kind, *name), *resource);
  if (method == "PATCH") return amend(by_hand(world, *kind, *name), std::move(body));
  if (method != "DELETE") return no_route(fmt::format("{} {}", method, url.path));
  erase(by_hand(world, *kind, *name));
  return json::object();
}

Answer read_log(const CallLog& log, const Parameters& query) {
  const auto since = query.contains("since") ? parse_integer(parameter(query, "since")) : 0;
  if (!since) return invalid("since must be the number of a call");
  return under("calls", log.since(*since));
}

Answer change_settings(Settings& settings, const json::object& body) {
  using enum Option::Type;
  const Verdict verdict = check_options(body, {{"latencyMs", kInteger},
                                               {"staleMs", kInteger},
                                               {"operationMs", kInteger},
                                               {"pageSize", kInteger},
                                               {"shuffle", kFlag},
                                               {"lateConflicts", kFlag},
                                               {"deniedPermissions", kText},
                                               {"untestablePermissions", kText},
                                               {"token", kText}});
  if (!verdict) return std::unexpected(verdict.error());
  if (body.contains("latencyMs")) settings.latency_ms = integer_at(body, "latencyMs");
  if (body.contains("staleMs")) settings.stale_ms = integer_at(body, "staleMs");
  if (body.contains("operationMs")) settings.operation_ms = integer_at(body, "operationMs");
  if (body.contains("pageSize")) settings.page_size = integer_at(body, "pageSize");
  if (body.contains("shuffle")) settings.shuffle = body.at("shuffle") == true;
  if (body.contains("lateConflicts")) settings.late_conflicts = body.at("lateConflicts") == true;
  if (body.contains("deniedPermissions")) settings.denied_permissions = text_at(body, "deniedPermissions");
  if (body.contains("untestablePermissions")) settings.untestable_permissions = text_at(body, "untestablePermissions");
  if (body.contains("token")) settings.token = text_at(body, "token");
  return json::object();
}

Verdict check_query(std::string_view route, const Parameters& query) {
  for (const auto& [key, value] : query) {
    const bool known =
        (route.ends_with(" /sandbox/resources") && key == "prefix") || (route == "GET /sandbox/log" && key == "since");
    if (!known) return invalid(fmt::format("{} does not take ?{}", route, key));
  }
  return {};
}

}  // namespace

Answer control(World& world, const HttpRequest& request, const Url& url) {
  const std::string route = fmt::format("{} {}", request.method, url.path);
  const auto query = parse_query(url.query);
  if (!query) return std::unexpected(query.error());
  if (const Verdict verdict = check_query(route, *query); !verdict) return std::unexpected(verdict.error());
  auto body = parse_object(request.body);
  if (!body) return body;
  if (!body->empty() && (request.method == "GET" || request.method == "DELETE")) {
    return invalid(fmt::format("{} takes no body", route));
  }

  if (url.path.substr(kControlPath.size()).starts_with(kResourcePath)) {
    return handle_resource(world, request.method, url, *std::move(body));
  }
  if (route == "GET /sandbox/resources") return list_resources(world, parameter(*query, "prefix"));
  if (route == "GET /sandbox/log") return read_log(world.log, *query);
  if (route == "PATCH /sandbox/settings") return change_settings(world.settings, *body);
  if (route == "POST /sandbox/faults") {
    if (const Verdict verdict = world.faults.add(*body); !verdict) return std::unexpected(verdict.error());
  } else if (route == "DELETE /sandbox/faults") {
    world.faults.clear();
  } else if (route == "DELETE /sandbox/resources") {
    delete_resources(world, parameter(*query, "prefix"));
  } else if (route == "DELETE /sandbox/log") {
    world.log.clear();
  } else {
    return no_route(route);
  }
  return json::object();
}

}  // namespace kedge::sandbox
