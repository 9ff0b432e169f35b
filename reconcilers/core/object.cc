#include "reconcilers/core/object.h"

#include <algorithm>
#include <set>

#include "reconcilers/core/fold.h"
#include "reconcilers/core/mode.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/iam/iam.h"
#include "reconcilers/schema/annotations.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

const json::value* annotations_of(const Object& object) { return find(object.manifest, "metadata.annotations"); }

void add_paths(const std::string& text, std::vector<std::string>& paths) {
  if (text.empty()) return;
  for (const auto& path : parse_paths(text).value_or(std::vector<Path>())) paths.push_back(to_text(path));
}

}  // namespace

std::string Object::annotation(std::string_view name) const { return text_in(annotations_of(*this), name); }

Object load_object(const World& world, pb::ObjectState state) {
  return load_object(world, std::make_shared<const pb::ObjectState>(std::move(state)));
}

Object load_object(const World& world, SharedObject state) {
  auto key = Key::parse(state->key());
  const auto* kind = key.kind == kPolicyKind ? kind_of_policy(world.catalog, key) : world.catalog.find(key.kind);
  auto body = world.state.parsed_body(state->manifest());
  return {.shared = std::move(state), .key = std::move(key), .kind = kind, .body = std::move(body)};
}

std::optional<Object> load_object(const World& world, std::string_view key) {
  auto state = world.state.object(key);
  if (!state) return std::nullopt;
  return load_object(world, std::move(state));
}

bool is_pinned(const pb::ObjectState& object) {
  const auto& findings = object.findings();
  const bool is_accepted = is_success(object.write().answer().reply());
  return !findings.name().empty() &&
         (findings.seen() || findings.create_sent() || findings.imported() || has_open_intent(object) || is_accepted);
}

std::string_view base_path_of(const Kind& kind, const Object& object) {
  for (const auto* field : kind.versioned_fields()) {
    // A write to a field beside it sends their whole object, which only that version shows in full.
    const auto holder = field->path.substr(0, field->path.rfind('.'));
    const auto& reach = field->immutable || holder == "spec" ? field->path : holder;
    const auto lies_in_it = [&](const std::string& path) { return covers(reach, path); };
    if (find(object.manifest, reach) || std::ranges::any_of(object.state.findings().owned(), lies_in_it))
      return field->base_path;
  }
  return kind.api().base_path();
}

Policy policy_of(const World& world, const Object& object) {
  const auto space = load_object(world, Key::of_namespace(object.key.space).text());
  const auto* own = annotations_of(object);
  const auto* shared = space ? annotations_of(*space) : nullptr;
  const auto setting = [&](std::string_view name) {
    auto text = text_in(own, name);
    return text.empty() ? text_in(shared, name) : text;
  };
  Policy policy;
  policy.namespace_seq = space ? space->state.applied_seq() : 0;
  policy.mode = mode_under(world.settings, mode_named(setting(annotation::kMode)));
  // Pausing a Namespace is how a person stops everything in it, so no object's own mode overrides that.
  if (setting(annotation::kCrossplanePaused) == "true" || text_in(shared, annotation::kMode) == "paused" ||
      pause_on(world.state, object.state.key())) {
    policy.mode = Mode::kPaused;
  }
  const auto on_remove = setting(annotation::kOnRemove);
  policy.keep_on_remove = on_remove.empty() ? world.settings.keep_on_remove() : on_remove == "keep";
  policy.abandon =
      setting(annotation::kDeletionPolicy) == "abandon" ||
      (object.kind && object.kind->is_crossplane() && text_at(object.manifest, "spec.deletionPolicy") == "Orphan");

  policy.resync_ms = world.settings.resync_ms();
  if (const auto seconds = parse_integer(setting(annotation::kInterval))) {
    policy.resync_ms = *seconds * 1000;
  } else if (policy.resync_ms != 0 && object.kind) {
    policy.resync_ms = std::max(policy.resync_ms, std::int64_t{1000} * object.kind->file().resync_seconds());
  }

  policy.project = setting(annotation::kProject);
  if (policy.project.empty()) policy.project = world.settings.project();
  if (policy.project.empty() && object.key.space != kDefaultNamespace) policy.project = object.key.space;

  policy.recreate = text_in(own, annotation::kRecreate);
  add_paths(text_in(own, annotation::kIgnoreFields), policy.ignored);
  add_paths(text_in(own, annotation::kUnmanaged), policy.ignored);
  add_paths(text_in(own, annotation::kAllowDestroy), policy.may_destroy);
  return policy;
}

std::string provider_config_key(const Object& object) {
  if (!object.kind || !object.kind->is_crossplane()) return {};
  const auto name = text_at(object.manifest, "spec.providerConfigRef.name");
  return Key{std::string(kProviderConfigKind), "", name.empty() ? "default" : name}.text();
}

std::vector<std::string> referred_to_by(const State& state, const pb::ObjectState& object) {
  std::vector<std::string> keys;
  for (const auto& target : object.references()) {
    // A key starts with its kind's capital, and a claim with a host.
    if (std::isupper(static_cast<unsigned char>(target.front())) != 0) {
      keys.push_back(target);
    } else {
      std::ranges::move(state.linked(Link::kClaims, target), std::back_inserter(keys));
    }
  }
  return keys;
}

std::vector<std::string> referrers_of(const State& state, const pb::ObjectState& object) {
  auto keys = state.linked(Link::kRefers, object.key());
  std::set<std::string> claims(object.claims().begin(), object.claims().end());
  claims.insert(object.findings().claims().begin(), object.findings().claims().end());
  for (const auto& claim : claims) std::ranges::move(state.linked(Link::kRefers, claim), std::back_inserter(keys));
  return keys;
}

bool leads_to(const State& state, const std::string& from, const std::string& to) {
  std::set<std::string> seen = {from};
  for (std::vector<std::string> open = {from}; !open.empty();) {
    const auto object = state.object(open.back());
    open.pop_back();
    if (!object) continue;
    for (auto& key : referred_to_by(state, *object)) {
      if (key == to) return true;
      if (seen.insert(key).second) open.push_back(std::move(key));
    }
  }
  return false;
}

}  // namespace kedge
