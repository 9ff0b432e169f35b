#include "ops/sandbox/kind.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/json/serialize.hpp>
#include <map>
#include <utility>

#include "ops/sandbox/document.h"
#include "ops/sandbox/fields.h"

namespace kedge::sandbox {
namespace {

// Some take a millisecond to compile, and a simulation makes thousands of clouds.
const RE2& compiled(const std::string& pattern) {
  thread_local std::map<std::string, RE2> patterns;
  return patterns.try_emplace(pattern, pattern, RE2::Quiet).first->second;
}

Rules rules_for(std::string_view type) {
  static const RuleBook kBook = [] {
    RuleBook book;
    for (RuleBook (*service)() :
         {bigtable_rules, compute_rules, container_rules, data_rules, instance_rules, networking_rules, pubsub_rules,
          reservation_rules, resources_rules, sql_rules, storage_rules}) {
      book.merge(service());
    }
    return book;
  }();
  const auto found = kBook.find(type);
  return found == kBook.end() ? Rules() : found->second;
}

void replace(std::string& text, std::string_view from, std::string_view to) {
  if (const auto at = text.find(from); at != std::string::npos) text.replace(at, from.size(), to);
}

std::string operation_name_of(const pb::Api& api) {
  const std::string_view project = leading_segments(api.name(), 2);
  const std::string_view scope = leading_segments(api.name(), 4);
  const std::string last = fmt::format("operations/{{{}}}", kOperationId);
  switch (api.operations()) {
    case pb::LONGRUNNING:
      return fmt::format("operations/{}/{}", api.name(), last);
    case pb::COMPUTE:
      if (api.name().contains("{scope}")) return fmt::format("{}/{{scope}}/{}", project, last);
      if (scope.contains("/zones/") || scope.contains("/regions/")) return fmt::format("{}/{}", scope, last);
      return fmt::format("{}/global/{}", project, last);
    case pb::SQL_ADMIN:
      return fmt::format("{}/{}", project, last);
    case pb::CONTAINER:
      return fmt::format("{}/{}", scope, last);
    default:
      return "";
  }
}

std::string base_path_among(const Fields& fields) {
  for (const pb::ApiField& field : fields) {
    std::string path = field.base_path().empty() ? base_path_among(field.fields()) : field.base_path();
    if (!path.empty()) return path;
  }
  return "";
}

void add_routes(Kind& kind) {
  const pb::Api& api = kind.api;
  const std::string& operation = kind.operation_name;
  kind.add_route(Action::kPoll, plain_method("GET", operation));
  if (api.operations() == pb::COMPUTE) kind.add_route(Action::kPoll, plain_method("POST", operation + "/wait"));
  if (api.operations() == pb::SQL_ADMIN) {
    kind.add_route(Action::kPoll,
                   plain_method("GET", operation.substr(0, operation.rfind('/')) + "?instance={instance}"));
  }
  for (const pb::Method& call : api.calls())
    kind.add_route(call.verb() == "GET" ? Action::kRead : Action::kOther, call);
  for (const auto& [name, verb] : kind.rules.verbs) {
    kind.add_route(Action::kOther, plain_method("POST", "{name}:" + name), verb);
  }
  kind.add_route(Action::kGetPolicy, api.iam().get());
  kind.add_route(Action::kSetPolicy, api.iam().set());
  kind.add_route(Action::kList, plain_method("GET", api.list().wide_path()));
  if (api.operations() == pb::COMPUTE && api.has_list()) {
    const auto segments = split(api.name(), '/');
    auto across = plain_method("GET", fmt::format("projects/{{project}}/aggregated/{}", segments[segments.size() - 2]));
    across.set_label("aggregated");
    kind.add_route(Action::kList, across);
  }
  kind.add_route(Action::kMove, plain_method("POST", api.move().path()));
  for (const pb::Method& update : api.update()) kind.add_route(Action::kUpdate, update);
  kind.add_route(Action::kGet, api.get());
  kind.add_route(Action::kList, plain_method("GET", api.list().path()));
  kind.add_route(Action::kCreate, api.create());
  for (const pb::Method& create : api.create_when()) kind.add_route(Action::kCreate, create);
  kind.add_route(Action::kCreate, api.tombstone().revive());
  kind.add_route(Action::kDelete, api.delete_());
}

void add_tokens(Kind& kind) {
  static const RE2 kToken("(?i).*(fingerprint|etag|settingsVersion|metageneration)");
  std::map<std::string, std::vector<std::string>> tokens;
  std::vector<std::string> over_all;
  for (const Route& route : kind.routes) {
    for (const std::string& path : route.method.carry()) {
      if (!RE2::FullMatch(path, kToken)) continue;
      const auto& fields = route.method.fields();
      tokens[path].insert(tokens[path].end(), fields.begin(), fields.end());
      if (fields.empty()) over_all.push_back(path);
    }
  }
  for (const std::string& path : over_all) tokens[path].clear();
  kind.rules.tokens.merge(tokens);
}

std::string_view standard_label(Action action) {
  constexpr std::array<std::string_view, 5> kLabels = {"get", "list", "create", "update", "delete"};
  return action <= Action::kDelete ? kLabels.at(std::to_underlying(action)) : "";
}

}  // namespace

pb::Method plain_method(const std::string& verb, const std::string& path) {
  pb::Method method;
  method.set_verb(verb);
  method.set_path(path);
  return method;
}

Kind::Kind(pb::Api description)
    : api(std::move(description)),
      type(fmt::format("{}/{}", api.host(), api.name())),
      operation_name(operation_name_of(api)),
      other_base_path(base_path_among(api.fields())),
      rules(rules_for(type)) {
  add_routes(*this);
  add_tokens(*this);
  // Where the create call has no place for an id, only the server can choose it.
  std::string places = api.create().path() + api.create().name_value();
  for (const auto& fill : api.create().fill()) places += fill.value();
  if (api.server_id() || (!places.contains("{id}") && !places.contains("{name}"))) rules.makes_ids = true;
}

void Kind::add_route(Action action, const pb::Method& method, Rules::Verb verb) {
  if (method.path().empty()) return;
  const auto parts = split(method.path(), '?');
  Route route{action, method, api.base_path() + in_full(std::string(parts.front())),
              parse_query(parts.size() > 1 ? parts[1] : "").value_or(Parameters()), verb};
  auto handler = rules.methods.find(method.label());
  if (handler == rules.methods.end()) handler = rules.methods.find(standard_label(action));
  if (handler != rules.methods.end()) route.handler = handler->second;
  for (const std::string_view piece : split(route.path, '}')) route.literals += std::min(piece.find('{'), piece.size());
  routes.push_back(std::move(route));
}

std::string Kind::in_full(std::string pattern) const {
  replace(pattern, "{name}", api.name());
  replace(pattern, "{collection}", api.name().substr(0, api.name().rfind('/')));
  return pattern;
}

bool Kind::is_named_by(std::string_view key) const { return api.name().contains(fmt::format("{{{}}}", key)); }

std::vector<pb::Method::Fill> Kind::own_fills() const {
  const std::string prefix = api.create().envelope().empty() ? "" : api.create().envelope() + ".";
  std::vector<pb::Method::Fill> fills;
  for (const auto& fill : api.create().fill()) {
    if (!fill.path().starts_with(prefix)) continue;
    const std::string path = fill.path().substr(prefix.size());
    if (find_field(api.fields(), split(path, '.').front()) == nullptr) continue;
    fills.emplace_back(fill).set_path(path);
  }
  return fills;
}

std::string Kind::claim_key(const Parameters& parameters) const { return "claim " + expand(api.claim(), parameters); }

Verdict Kind::check_id(std::string_view id) const {
  const RE2& pattern = compiled(api.id_pattern().empty() ? ".+" : api.id_pattern());
  if (!id.contains('/') && RE2::FullMatch(id, pattern)) return {};
  return invalid(fmt::format("\"{}\" is not a valid id: expected {}", id,
                             api.id_rule().empty() ? pattern.pattern() : api.id_rule()));
}

std::string Kind::name_value(const Parameters& parameters) const {
  return expand(in_full(api.create().name_value().empty() ? "{name}" : api.create().name_value()), parameters);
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
  if (!api.claim().empty()) keys.push_back(claim_key(match(api.name(), name).value_or(Parameters())));
  for (const std::string& path : rules.links) {
    if (const std::string_view value = text_at(resource, path); !value.empty()) keys.push_back(link_key(path, value));
  }
  return keys;
}

}  // namespace kedge::sandbox
