#include "daemon/shell/needs.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/identity.h"
#include "reconcilers/core/mode.h"
#include "reconcilers/core/reasons.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/iam/iam.h"
#include "reconcilers/schema/annotations.h"

namespace kedge {
namespace {

// The resource that an object's calls go to, and all that they can take.
struct Reach {
  const Kind* kind = nullptr;
  std::string project;
  std::vector<std::string> permissions;
};

Reach reach_of_grant(const World& world, const Object& object) {
  const auto& key = object.state.findings().target();
  const auto target = Key::parse(key);
  Reach reach{.kind = key.empty() ? nullptr : kind_of_policy(world.catalog, target)};
  if (!reach.kind) return reach;
  const auto name = target.name.substr(target.name.find('/') + 1);
  std::string type;
  if (name.starts_with("projects/") && std::ranges::count(name, '/') == 1) {
    reach.project = name.substr(name.find('/') + 1);
    type = "resourcemanager.projects";
  } else if (const auto& listed = reach.kind->api().permissions(); !listed.empty()) {
    reach.project = Identity::parse(*reach.kind, name).value_or(Identity()).project();
    type = listed[0].substr(0, listed[0].rfind('.'));
  }
  if (!type.empty()) reach.permissions = {type + ".getIamPolicy", type + ".setIamPolicy"};
  return reach;
}

Reach reach_of(const World& world, const Object& object) {
  if (object.kind->is_grant()) return reach_of_grant(world, object);
  const auto& listed = object.kind->api().permissions();
  return {object.kind, identity_of(world, object).value_or(Identity()).project(), {listed.begin(), listed.end()}};
}

// `own` is the first of the list, and so one on the resource itself. Its parts are deleted whatever the policy.
bool is_needed(std::string_view permission, std::string_view own, const Policy& policy) {
  if (policy.mode == Mode::kObserve || policy.mode == Mode::kPaused) return is_for_reading(permission);
  return !(policy.mode == Mode::kAdopt && permission.ends_with(".create")) &&
         !(policy.abandon && permission == fmt::format("{}.delete", own.substr(0, own.rfind('.'))));
}

// The mode that the object has once the daemon enforces and no pause is in force.
Mode lasting_mode(const World& world, const Object& object) {
  if (const auto mode = own_mode(world, object); mode != Mode::kPaused) return mode;
  auto word = object.annotation(annotation::kMode);
  if (const auto space = load_object(world, Key::of_namespace(object.key.space).text()); space && word.empty())
    word = space->annotation(annotation::kMode);
  return mode_named(word) == Mode::kPaused ? Mode::kEnforce : mode_named(word);
}

bool has_denied_call(const pb::ObjectState& caller) {
  const auto is_denied = [](const pb::Reading& answer) {
    const auto& reply = answer.reply();
    return reply.status() == 401 || reply.status() == 403 || reply.failure() == pb::Reply::REFUSED;
  };
  return is_denied(caller.write().answer()) || std::ranges::any_of(caller.readings(), is_denied);
}

// The daemon's own calls show what no question can: a disabled API, a perimeter, a permission that no list has.
void note_trouble(const World& world, const pb::ObjectState& state, Needs& needs) {
  const auto& status = state.findings().status();
  if (!status.lasting() || status.reason() == reason::kPaused || status.reason() == reason::kDrifted) return;
  const auto& target = state.findings().target();
  const auto policy = target.empty() ? nullptr : world.state.object(target);
  const bool has_failed = status.reason() == reason::kUpdateFailed || status.reason() == reason::kDeleteFailed;
  const bool is_denied = has_failed && has_denied_call(policy ? *policy : state);
  auto& trouble = (is_denied ? needs.denied : needs.stuck)[Key::parse(state.key()).kind];
  if (trouble.count++ == 0)
    trouble.example = fmt::format("{} is {}: {}", title_of(state.key()), status.reason(), status.message());
}

}  // namespace

bool is_for_reading(std::string_view permission) {
  // Only a write starts an operation.
  if (permission.contains("Operations.")) return false;
  const auto verb = permission.substr(permission.rfind('.') + 1);
  return verb == "get" || verb == "list" || verb == "access" || verb == "getIamPolicy";
}

Needs needs_of(const Engine& engine) {
  const auto world = engine.world();
  Needs needs;
  world.state.objects("", [&](const pb::ObjectState& state) {
    if (!world.catalog.find(Key::parse(state.key()).kind) || state.manifest().empty()) return;
    note_trouble(world, state, needs);
    const auto object = load_object(world, state);
    if (!object.kind->has_resource() && !object.kind->is_grant()) {
      if (!object.kind->is_input()) needs.unchecked[object.key.kind] = "its login is not Google's";
      return;
    }
    const auto reach = reach_of(world, object);
    const auto credentials = credentials_of(world, object);
    if (reach.kind) needs.hosts.insert(reach.kind->api().host());
    if (reach.kind && reach.permissions.empty()) {
      needs.unchecked[object.key.kind] = object.kind->is_grant() ? "kedge knows no permission for what it grants on"
                                                                 : "its kind file lists no permissions";
      return;
    }
    if (reach.project.empty() || !credentials) {
      needs.unchecked[object.key.kind] = "the project or the credentials of an object are not known yet";
      return;
    }
    Actor actor{.space = object.key.space, .project = reach.project};
    if (!credentials->empty()) {
      actor.provider_config = provider_config_key(object);
      needs.credentials[actor.provider_config] = engine.secret(*credentials).value_or("");
    }
    auto& of_kind = needs.permissions[actor][object.key.kind];
    of_kind.is_ready = of_kind.is_ready && state.findings().status().ready();
    const auto policy = policy_of(world, object);
    auto lasting = policy;
    lasting.mode = lasting_mode(world, object);
    for (const auto& permission : reach.permissions) {
      if (is_needed(permission, reach.permissions.front(), lasting)) of_kind.permissions.insert(permission);
      if (is_needed(permission, reach.permissions.front(), policy)) of_kind.at_present.insert(permission);
    }
  });
  return needs;
}

}  // namespace kedge
