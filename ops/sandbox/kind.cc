#include "ops/sandbox/kind.h"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <utility>

#include "ops/sandbox/document.h"

namespace kedge::sandbox {
namespace {

Rules rules_for(std::string_view type) {
  for (RuleBook (*service)() : {pubsub_rules, reservation_rules}) {
    RuleBook book = service();
    if (book.contains(type)) return book[type];
  }
  return {};
}

void replace(std::string& text, std::string_view from, std::string_view to) {
  if (const auto at = text.find(from); at != std::string::npos) text.replace(at, from.size(), to);
}

pb::Method plain_method(const std::string& verb, const std::string& path) {
  pb::Method method;
  method.set_verb(verb);
  method.set_path(path);
  return method;
}

std::string operation_name_of(const pb::Api& api) {
  const std::string_view project = leading_segments(api.name(), 2);
  const std::string_view scope = leading_segments(api.name(), 4);
  const std::string last = fmt::format("operations/{{{}}}", kOperationId);
  switch (api.operations()) {
    case pb::LONGRUNNING:
      return fmt::format("operations/{}/{}", api.name(), last);
    case pb::COMPUTE:
      if (scope.contains("/zones/") || scope.contains("/regions/")) return fmt::format("{}/{}", scope, last);
      return fmt::format("{}/global/{}", project, last);
    case pb::SQL_ADMIN:
      return fmt::format("{}/{}", project, last);
    default:
      return "";
  }
}

std::vector<Route> routes_of(const pb::Api& api, const Rules& rules, const std::string& operation) {
  std::vector<Route> routes;
  const auto add = [&](Action action, const pb::Method& method, Rules::Verb verb = nullptr) {
    if (method.path().empty()) return;
    const auto parts = split(method.path(), '?');
    std::string path = api.base_path() + std::string(parts.front());
    replace(path, "{name}", api.name());
    replace(path, "{collection}", api.name().substr(0, api.name().rfind('/')));
    Parameters query = parse_query(parts.size() > 1 ? parts[1] : "").value_or(Parameters());
    routes.push_back({action, method, std::move(path), std::move(query), verb});
  };
  add(Action::kPoll, plain_method("GET", operation));
  if (api.operations() == pb::COMPUTE) add(Action::kPoll, plain_method("POST", operation + "/wait"));
  if (api.operations() == pb::SQL_ADMIN) {
    add(Action::kPoll, plain_method("GET", operation.substr(0, operation.rfind('/')) + "?instance={instance}"));
  }
  // What is more particular goes first: a "-" or a ":verb" would also match as part of a parameter.
  add(Action::kList, plain_method("GET", api.list().wide_path()));
  add(Action::kMove, plain_method("POST", api.move().path()));
  for (const auto& [name, verb] : rules.verbs) add(Action::kOther, plain_method("POST", "{name}:" + name), verb);
  for (const pb::Method& update : api.update()) add(Action::kUpdate, update);
  add(Action::kGet, api.get());
  add(Action::kList, plain_method("GET", api.list().path()));
  add(Action::kCreate, api.create());
  add(Action::kDelete, api.delete_());
  return routes;
}

}  // namespace

Kind::Kind(pb::Api description)
    : api(std::move(description)),
      type(fmt::format("{}/{}", api.host(), api.name())),
      operation_name(operation_name_of(api)),
      rules(rules_for(type)),
      routes(routes_of(api, rules, operation_name)),
      id_pattern(std::make_unique<RE2>(api.id_pattern().empty() ? ".+" : api.id_pattern(), RE2::Quiet)) {
  // Where the create call has no place for an id, only the server can choose it.
  const std::string places = api.create().path() + api.create().name_value();
  if (!places.contains("{id}") && !places.contains("{name}")) rules.makes_ids = true;
}

Verdict Kind::check_id(std::string_view id) const {
  if (!id.contains('/') && RE2::FullMatch(id, *id_pattern)) return {};
  return invalid(fmt::format("\"{}\" is not a valid id: expected {}", id,
                             api.id_rule().empty() ? id_pattern->pattern() : api.id_rule()));
}

std::string Kind::name_value(const Parameters& parameters) const {
  return expand(api.create().name_value() == "{id}" ? api.create().name_value() : api.name(), parameters);
}

std::string Kind::unique_key(const std::string& name, const json::object& resource) const {
  if (api.unique_by().empty()) return "";
  std::string key = expand(api.unique_in(), match(api.name(), name).value_or(Parameters()));
  for (const std::string& path : api.unique_by()) {
    const json::value* value = value_at(resource, path);
    key.append(" ").append(value == nullptr ? "null" : json::serialize(*value));
  }
  return key;
}

std::vector<std::string> Kind::index_keys(const std::string& name, const json::object& resource) const {
  std::vector<std::string> keys;
  if (!api.unique_by().empty()) keys.push_back(unique_key(name, resource));
  for (const std::string& path : rules.links) {
    if (const std::string_view value = text_at(resource, path); !value.empty()) keys.push_back(link_key(path, value));
  }
  return keys;
}

}  // namespace kedge::sandbox
