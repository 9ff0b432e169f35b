#include "ops/sandbox/policies.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <utility>

#include "ops/sandbox/document.h"
#include "ops/sandbox/fields.h"
#include "ops/sandbox/kind_file.h"
#include "ops/sandbox/projects.h"
#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace {

constexpr std::int64_t kConditionsVersion = 3;
constexpr std::size_t kMaxPrincipals = 1500;

const Fields& policy_fields() {
  static const pb::Api kPolicy = parse_api(R"(api { host: "iam" name: "{id}"
    fields { name: "version" type: INT32 } fields { name: "etag" } fields { name: "kind" } fields { name: "resourceId" }
    fields { name: "bindings" type: OBJECT shape: SET
      fields { name: "role" required: true } fields { name: "members" shape: SET required: true }
      fields { name: "condition" type: OBJECT whole: true
        fields { name: "expression" required: true } fields { name: "title" required: true }
        fields { name: "description" } fields { name: "location" } } }
    fields { name: "auditConfigs" type: OBJECT shape: SET
      fields { name: "service" required: true }
      fields { name: "auditLogConfigs" type: OBJECT shape: SET
        fields { name: "logType" values: ["LOG_TYPE_UNSPECIFIED", "ADMIN_READ", "DATA_WRITE", "DATA_READ"] }
        fields { name: "exemptedMembers" shape: SET } } } })")
                                     .value();
  return kPolicy.fields();
}

bool has_conditions(json::object& policy) {
  return std::ranges::any_of(objects_in(*find_field(policy_fields(), "bindings"), policy),
                             [](const json::object* binding) { return binding->contains("condition"); });
}

Verdict check_bindings(json::object& policy) {
  static const RE2 kRole("((projects|organizations)/[^/]+/)?roles/[\\w.]+");
  static const RE2 kMember(
      "allUsers|allAuthenticatedUsers|(deleted:)?(user|group|serviceAccount):[^@\\s:]+@[^@\\s]+\\.[^@\\s]+|"
      "serviceAccount:\\S+\\.svc\\.id\\.goog\\[\\S+/\\S+\\]|domain:[^@\\s]+\\.[^@\\s]+|"
      "project(Owner|Editor|Viewer):\\S+|(deleted:)?principal(Set)?://\\S+");
  std::size_t principals = 0;
  for (const json::object* binding : objects_in(*find_field(policy_fields(), "bindings"), policy)) {
    const std::string_view role = text_at(*binding, "role");
    if (!RE2::FullMatch(role, kRole)) return invalid(fmt::format("\"{}\" is not the name of a role", role));
    for (const json::value& member : binding->at("members").get_array()) {
      const std::string_view text = member.get_string();
      if (!RE2::FullMatch(text, kMember)) return invalid(fmt::format("\"{}\" is not a valid member", text));
      ++principals;
    }
  }
  return principals > kMaxPrincipals ? invalid(fmt::format("more than {} principals", kMaxPrincipals)) : Verdict();
}

Result<std::int64_t> requested_version(const Request& request) {
  json::object rest = request.body;
  erase_at(rest, "options.requestedPolicyVersion", Prune::kYes);
  if (!rest.empty()) return invalid("the body takes only options.requestedPolicyVersion");
  std::int64_t version = integer_at(request.body, "options.requestedPolicyVersion");
  for (const auto& [key, value] : request.query) {
    if (key.ends_with("equestedPolicyVersion")) version = parse_integer(value).value_or(-1);
  }
  if (version != 0 && version != 1 && version != kConditionsVersion) return invalid("a policy's version is 1 or 3");
  return version;
}

// A reader that knows nothing of conditions gets their bindings under roles that do not exist.
void hide_conditions(json::object& policy) {
  policy["version"] = 1;
  for (json::object* binding : objects_in(*find_field(policy_fields(), "bindings"), policy)) {
    if (!binding->contains("condition")) continue;
    (*binding)["role"] = fmt::format("{}_withcond_{:016x}", text_at(*binding, "role"),
                                     stable_hash(json::serialize(binding->at("condition"))));
    binding->erase("condition");
  }
}

Answer sent_policy(const Subject& subject) {
  json::object policy = subject.request.body;
  if (!subject.kind.is_storage()) {
    const json::value* inner = subject.request.body.if_contains("policy");
    if (inner == nullptr || !inner->is_object() || policy.size() != 1 + policy.count("updateMask")) {
      return invalid("the body must hold \"policy\", and nothing else but updateMask");
    }
    policy = inner->get_object();
  }
  Verdict verdict = decode(policy_fields(), policy, Nulls::kInFields);
  if (verdict) verdict = normalise(policy_fields(), policy, true);
  if (verdict) verdict = check_bindings(policy);
  if (!verdict) return std::unexpected(verdict.error());
  return policy;
}

json::object shown_policy(const Subject& subject, json::object policy) {
  if (subject.kind.is_storage()) {
    policy["kind"] = "storage#policy";
    policy["resourceId"] = fmt::format("projects/_/buckets/{}", parameter(subject.parameters, "id"));
  }
  return policy;
}

}  // namespace

std::vector<Kind> containers() {
  std::vector<Kind> kinds;
  for (const auto& [collection, older] : {std::pair{"projects", "v1"}, {"folders", "v2"}, {"organizations", "v1"}}) {
    pb::Api api;
    api.set_host(std::string(Projects::kHost));
    api.set_name(fmt::format("{}/{{id}}", collection));
    api.mutable_iam();
    Kind& kind = kinds.emplace_back(api);
    kind.is_container = true;
    kind.type += " as a holder of policies";  // Projects and folders are kinds of their own too.
    for (const char* version : {older, "v3"}) {
      kind.add_route(Action::kGetPolicy, plain_method("POST", fmt::format("/{}/{{name}}:getIamPolicy", version)));
      kind.add_route(Action::kSetPolicy, plain_method("POST", fmt::format("/{}/{{name}}:setIamPolicy", version)));
    }
  }
  return kinds;
}

Answer get_policy(const Subject& subject) {
  const auto version = requested_version(subject.request);
  if (!version) return std::unexpected(version.error());
  json::object policy = stored_policy(subject.store, subject.name + std::string(kPolicySuffix), Table::View::kLagging);
  if (*version < kConditionsVersion && has_conditions(policy)) hide_conditions(policy);
  shuffle_sets(policy_fields(), policy, subject.store.moment());
  return shown_policy(subject, std::move(policy));
}

Answer set_policy(const Subject& subject) {
  const std::string name = subject.name + std::string(kPolicySuffix);
  Answer sent = sent_policy(subject);
  if (!sent) return sent;
  json::object policy = stored_policy(subject.store, name);
  // With no etag the write is blind, and replaces conditions and all.
  const bool has_etag = sent->contains("etag");
  if (has_etag && differ_at(*sent, policy, "etag")) {
    constexpr const char* kMessage = "the policy has changed since it was read";
    return std::unexpected(subject.kind.is_storage() ? Error{412, "", kMessage, "conditionNotMet"}
                                                     : Error{409, "ABORTED", kMessage});
  }
  if ((has_conditions(*sent) || (has_etag && has_conditions(policy))) &&
      integer_at(*sent, "version") != kConditionsVersion) {
    return invalid("a policy with conditions must be written as version 3");
  }
  const std::string_view mask = text_at(subject.request.body, "updateMask");
  for (const std::string_view field : split(mask.empty() ? "bindings" : mask, ',')) {
    if (find_field(policy_fields(), field) == nullptr) {
      return invalid(fmt::format("updateMask names \"{}\", which is not a field", field));
    }
    if (field != "etag") copy_at(*sent, policy, field);
  }
  return shown_policy(subject, write_policy(subject.store, name, std::move(policy)));
}

json::object stored_policy(Store& store, std::string_view name, Table::View view) {
  const json::object* policy = store.table(kPolicyTable).find(name, view);
  return policy == nullptr ? json::object{{"version", 1}, {"etag", "ACAB"}} : *policy;
}

json::object write_policy(Store& store, const std::string& name, json::object policy) {
  policy["version"] = has_conditions(policy) ? kConditionsVersion : 1;
  policy["etag"] = token_after(text_at(stored_policy(store, name), "etag"));
  store.table(kPolicyTable).write(name, policy);
  return policy;
}

}  // namespace kedge::sandbox
