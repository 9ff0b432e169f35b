#include "reconcilers/iam/wishes.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>

#include "reconcilers/iam/iam.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/spec_check.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::string key_named(const json::value* reference, const std::string& kind, const Object& from) {
  const auto space = text_in(reference, "namespace");
  return Key{kind, space.empty() ? from.key.space : space, text_in(reference, "name")}.text();
}

// Visits each place of the spec that has `member` or `memberFrom`, or is a member itself, with its binding.
template <class Visit>
void visit_members(const json::object& manifest, Visit visit) {
  const auto* spec = find(manifest, "spec");
  if (member(spec, "role")) visit(*spec, *spec, std::string("spec"));
  const auto& bindings = array_of(member(spec, "bindings"));
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    const auto& members = array_of(member(&bindings[i], "members"));
    for (std::size_t j = 0; j < members.size(); ++j)
      visit(bindings[i], members[j], index_path(index_path("spec.bindings", i) + ".members", j));
  }
}

// An object that `memberFrom` names, and the field of its status that holds its account.
struct MemberSource {
  std::string key;
  std::string status_field;
};

// Its key is "" if the entry gives the member itself.
MemberSource source_of(const json::value& entry, const Object& from) {
  static constexpr std::array<std::array<const char*, 3>, 5> kSources = {{
      {"serviceAccountRef", "IAMServiceAccount", "email"},
      {"sqlInstanceRef", "SQLInstance", "serviceAccountEmailAddress"},
      {"logSinkRef", "LoggingLogSink", "writerIdentity"},
      {"serviceIdentityRef", "ServiceIdentity", "email"},
      {"bigQueryConnectionConnectionRef", "BigQueryConnectionConnection", "observedState.{type}.serviceAccountID"},
  }};
  for (const auto& [field, kind, status_field] : kSources) {
    if (const auto* reference = member(member(&entry, "memberFrom"), field))
      return {key_named(reference, kind, from), expand(status_field, {{"type", text_in(reference, "type")}})};
  }
  return {};
}

std::expected<Object, Obstacle> load_named(const World& world, const std::string& key, const std::string& path) {
  auto object = load_object(world, key);
  if (object && object->kind) return std::move(*object);
  return std::unexpected(Obstacle{reason::kDependencyNotFound, title_of(key) + " does not exist", true, path});
}

std::expected<std::string, Obstacle> member_text(const World& world, const Object& object, const json::value& entry,
                                                 const std::string& path) {
  static const RE2 kMember(R"(allUsers|allAuthenticatedUsers|[a-zA-Z]+:\S(.*\S)?)");
  const auto [key, status_field] = source_of(entry, object);
  if (key.empty()) {
    auto text = text_of(entry.is_string() ? &entry : member(&entry, "member"));
    if (RE2::FullMatch(text, kMember)) return text;
    return std::unexpected(
        Obstacle{reason::kUpdateFailed, quote(text) + " is not a member such as user:ann@example.com", true, path});
  }
  const auto source = load_named(world, key, path);
  if (!source) return std::unexpected(source.error());
  // The name of a service account is its address, so it need not exist yet.
  if (source->key.kind == "IAMServiceAccount") {
    if (const auto identity = identity_of(world, *source)) return "serviceAccount:" + last_segment(identity->name);
  }
  const auto status = parse_or_empty(source->state.findings().status().fields());
  // A log sink's identity is a member already.
  if (auto account = text_at(status, status_field); !account.empty())
    return source->key.kind == "LoggingLogSink" && RE2::FullMatch(account, kMember) ? account
                                                                                    : "serviceAccount:" + account;
  return std::unexpected(Obstacle{reason::kDependencyNotReady, "waiting for " + title_of(key), false, path});
}

// Config Connector takes a relative name, its parts alone, or an id.
std::optional<Identity> external_identity(const Kind& kind, const std::string& text, const Policy& policy) {
  if (auto identity = Identity::parse(kind, text)) return identity;
  const auto& name = kind.api().name();
  const auto last = last_segment(name);
  for (const auto& spelling : {last, "projects/-/serviceAccounts/" + last, "gs://" + last,
                               fmt::format("{{{}}}", fmt::join(parameters_in(name), "}/{"))}) {
    auto parameters = NameTemplate(spelling).match(text);
    if (!parameters) continue;
    if (!policy.project.empty() || !kind.api().claim().empty())
      parameters->try_emplace("project", policy.project.empty() ? "_" : policy.project);
    const auto is_given = [&](const std::string& hole) { return parameters->contains(hole); };
    if (std::ranges::all_of(parameters_in(name), is_given)) return Identity::of(kind, std::move(*parameters));
  }
  return std::nullopt;
}

std::expected<Identity, Obstacle> resource_of(const World& world, const Object& object, const Kind& kind,
                                              const Policy& policy) {
  const auto* reference = find(object.manifest, "spec.resourceRef");
  if (const auto* external = member(reference, "external")) {
    if (auto identity = external_identity(kind, text_of(external), policy)) return std::move(*identity);
    return std::unexpected(
        Obstacle{reason::kDependencyInvalid,
                 fmt::format("{} is not of the form {}", quote(text_of(external)), kind.api().name()), true,
                 "spec.resourceRef.external"});
  }
  if (!world.catalog.find(kind.name())) {
    return std::unexpected(Obstacle{reason::kDependencyInvalid,
                                    fmt::format("refers to a {}, a kind that kedge does not have; use external: {}",
                                                kind.name(), kind.api().name()),
                                    true, "spec.resourceRef.name"});
  }
  const auto resource = load_named(world, key_named(reference, kind.name(), object), "spec.resourceRef");
  if (!resource) return std::unexpected(resource.error());
  auto identity = identity_of(world, *resource);
  if (!identity)
    return std::unexpected(Obstacle{reason::kDependencyNotReady, resource->key.title() + " is not ready",
                                    identity.error().lasting, "spec.resourceRef"});
  // A project or a folder spells its name's parameters otherwise as a holder of a policy.
  auto named = Identity::parse(kind, identity->name);
  if (!named || identity->parameters.at("id") == kUnknownId)
    return std::unexpected(
        Obstacle{reason::kDependencyNotReady, resource->key.title() + " has no id yet", false, "spec.resourceRef"});
  return resource->kind == &kind ? std::move(*identity) : std::move(*named);
}

// One key for each policy, however its resource was named.
std::string policy_key_of(const Kind& kind, Identity identity) {
  for (auto& [hole, value] : identity.parameters) {
    if (!kind.api().claim().empty() && !kind.api().claim().contains("{" + hole + "}")) value = "_";
  }
  return Key{std::string(kPolicyKind), "", kind.name() + "/" + expand(kind.api().name(), identity.parameters)}.text();
}

class GrantFamily : public Family {
  std::optional<Decision> decide(const World& world, const Object& object, std::int64_t now_ms) const override {
    return decide_grant(world, object, now_ms);
  }

  std::vector<std::string> references(const Object& object) const override {
    std::vector<std::string> keys;
    const auto* reference = find(object.manifest, "spec.resourceRef");
    const auto kind = text_in(reference, "kind");
    if (member(reference, "name") && RE2::FullMatch(kind, R"([A-Z]\w*)"))
      keys.push_back(key_named(reference, kind, object));
    visit_members(object.manifest, [&](const json::value&, const json::value& entry, const std::string&) {
      keys.push_back(source_of(entry, object).key);
    });
    return keys;
  }

  void check(const json::object& manifest, Problems& problems) const override {
    const auto& reference = object_of(find(manifest, "spec.resourceRef"));
    if (reference.contains("name") == reference.contains("external")) {
      problems.error("spec.resourceRef", "give either name or external");
    } else if (reference.contains("name") && !is_object_name(text_at(reference, "name"))) {
      problems.error("spec.resourceRef.name", "is not an object's name; a resource's own name goes in external");
    }
    // With no service, its configs would pass for those of the whole policy.
    if (find(manifest, "spec.auditLogConfigs") && text_at(manifest, "spec.service").empty())
      problems.error("spec.service", "give a service such as storage.googleapis.com, or allServices");
    for (const auto* name : {"kedge/ignore-fields", "cnrm.cloud.google.com/unmanaged"}) {
      if (member(find(manifest, "metadata.annotations"), name))
        problems.error(child_path("metadata.annotations", name), "a grant has no fields to leave alone");
    }
    visit_members(manifest, [&](const json::value&, const json::value& entry, const std::string& path) {
      if (entry.is_object() && (member(&entry, "member") == nullptr) == (member(&entry, "memberFrom") == nullptr)) {
        problems.error(path, "give either member or memberFrom");
      }
    });
  }
};

}  // namespace

const Family* iam_family(std::string_view code) {
  static const GrantFamily kFamily;
  return code == "iam" ? &kFamily : nullptr;
}

const Kind* kind_of_policy(const Catalog& catalog, const Key& target) {
  return kind_with_policy(catalog, target.name.substr(0, target.name.find('/')));
}

std::expected<Granting, Obstacle> resolve_granting(const World& world, const Object& object, const Policy& policy) {
  const auto kind_name = text_at(object.manifest, "spec.resourceRef.kind");
  Granting granting{.kind = kind_with_policy(world.catalog, kind_name)};
  if (!granting.kind) {
    return std::unexpected(
        Obstacle{reason::kDependencyInvalid,
                 fmt::format("kedge knows of no IAM policy on a {}{}", quote(kind_name),
                             world.catalog.find(kind_name) ? "" : suggestion(kind_name, world.catalog.names())),
                 true, "spec.resourceRef.kind"});
  }
  auto identity = resource_of(world, object, *granting.kind, policy);
  if (!identity) return std::unexpected(identity.error());
  if (auto obstacle = check_fence(world, object, *identity)) return std::unexpected(*obstacle);
  const bool is_fenced =
      std::ranges::count(world.settings.fences(), object.key.space, &pb::Settings::Fence::namespace_) > 0;
  if (is_fenced && !granting.kind->api().claim().empty() && find(object.manifest, "spec.resourceRef.external")) {
    return std::unexpected(Obstacle{reason::kDependencyInvalid,
                                    "this namespace may touch only some projects, and such a name does not tell its "
                                    "project; refer to an object by name",
                                    true, "spec.resourceRef.external"});
  }
  if (const auto* given = find(object.manifest, "spec.auditConfigs")) granting.audit_configs.emplace(array_of(given));
  if (const auto* logs = find(object.manifest, "spec.auditLogConfigs")) {
    granting.audit_service = text_at(object.manifest, "spec.service");
    granting.audit_configs.emplace();
    if (!array_of(logs).empty())
      granting.audit_configs->push_back(json::object{{"service", granting.audit_service}, {"auditLogConfigs", *logs}});
  }
  if (granting.audit_configs && granting.kind == world.catalog.find(kind_name)) {
    return std::unexpected(Obstacle{reason::kDependencyInvalid, "only a project, a folder or an organization has them",
                                    true,
                                    granting.audit_service.empty() ? "spec.auditConfigs" : "spec.auditLogConfigs"});
  }
  granting.target = policy_key_of(*granting.kind, *identity);
  granting.identity = std::move(*identity);

  visit_members(object.manifest, [&](const json::value& binding, const json::value& entry, const std::string& path) {
    const auto who = member_text(world, object, entry, path);
    if (who) add_grant(granting.grants, text_in(&binding, "role"), *who, member(&binding, "condition"));
    if (!who && !granting.obstacle) granting.obstacle = who.error();
  });
  return granting;
}

}  // namespace kedge
