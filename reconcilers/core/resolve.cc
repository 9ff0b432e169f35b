#include "reconcilers/core/resolve.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reconcilers/core/leaves.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::string secret_key(const json::value& sensitive, const Object& from) {
  const auto name = text_at(object_of(&sensitive), "valueFrom.secretKeyRef.name");
  return name.empty() ? "" : Key{std::string(kSecretKind), from.key.space, name}.text();
}

std::expected<std::string, Obstacle> secret_value(const World& world, const Object& from, const json::value& sensitive,
                                                  const std::string& path) {
  const auto key = secret_key(sensitive, from);
  if (key.empty()) return text_of(member(&sensitive, "value"));
  const auto secret = load_object(world, key);
  if (!secret)
    return std::unexpected(Obstacle{reason::kDependencyNotFound, title_of(key) + " does not exist", true, path});
  const auto name = text_at(object_of(&sensitive), "valueFrom.secretKeyRef.key");
  if (const auto* value = member(find(secret->manifest, "data"), name)) return text_of(value);
  return std::unexpected(
      Obstacle{reason::kDependencyInvalid, fmt::format("{} has no key {}", title_of(key), quote(name)), true, path});
}

// As Config Connector has it: spec.labels take the place of metadata.labels, and a key with a prefix is the cluster's.
json::object desired_part(const Object& object) {
  json::object desired = {{"spec", object_of(find(object.manifest, "spec"))}};
  const auto* spec_labels = object.kind->spec_labels();
  if (object.kind->file().labels().empty() || (spec_labels && member(&desired["spec"], spec_labels->name()))) {
    return desired;
  }
  json::object labels;
  for (const auto& pair : object_of(find(object.manifest, "metadata.labels"))) {
    if (pair.key().find('/') == std::string_view::npos) labels.insert(pair);
  }
  if (!labels.empty()) desired["metadata"].emplace_object()["labels"] = std::move(labels);
  return desired;
}

std::optional<Obstacle> state_of_dependency(const World& world, const Object& target, bool for_create) {
  const auto& findings = target.state.findings();
  const auto& status = findings.status();
  const bool is_current = status.generation() == target.state.generation();
  const bool deleting = is_deleting(target.state);
  if (findings.present() && !for_create) return std::nullopt;
  if (status.ready() && is_current && !deleting) return std::nullopt;
  const auto mode = policy_of(world, target).mode;
  if (findings.present() && !deleting && (mode == Mode::kObserve || mode == Mode::kPaused)) return std::nullopt;
  const auto title = target.key.title();
  if (deleting) return Obstacle{reason::kDependencyNotReady, title + " is being deleted"};
  if (is_current && (status.lasting() || mode == Mode::kPaused)) {
    return Obstacle{reason::kDependencyNotReady, fmt::format("{} is not ready ({})", title, status.reason())};
  }
  return Obstacle{reason::kDependencyNotReady, "waiting for " + title, false};
}

}  // namespace

std::expected<json::object, Obstacle> resolve(const World& world, const Object& object, const Identity& identity) {
  json::value desired = desired_part(object);
  std::optional<Obstacle> obstacle;
  visit_indirect(object.kind->root(), desired, [&](const Field& field, json::value& value, const std::string& path) {
    if (obstacle || field.spec->reference().parent()) return;
    if (field.is_sensitive()) {
      const auto secret = secret_value(world, object, value, path);
      if (secret) value = json::string(*secret);
      if (!secret) obstacle = secret.error();
      return;
    }
    const auto parts = reference_parameters(world, object, field, value, identity.parameters);
    if (parts) value = json::string(expand(field.spec->reference().format(), *parts));
    if (!parts) obstacle = parts.error();
  });
  if (obstacle) return std::unexpected(*obstacle);
  return std::move(desired.get_object());
}

std::vector<std::string> references_of(const World& world, const Object& object, const Parameters& own) {
  std::set<std::string> targets;
  if (!object.key.space.empty()) targets.insert(Key::of_namespace(object.key.space).text());
  if (!object.kind) return {targets.begin(), targets.end()};
  json::value manifest = object.manifest;
  visit_indirect(object.kind->root(), manifest, [&](const Field& field, json::value& value, const std::string&) {
    if (field.is_sensitive()) {
      targets.insert(secret_key(value, object));
    } else if (member(&value, "name")) {
      targets.insert(target_key(field, value, object));
    } else if (const auto* kind = world.catalog.find(field.spec->reference().kind())) {
      const auto parts = reference_parameters(world, object, field, value, own);
      const auto identity =
          parts ? Identity::parse(*kind, expand(field.spec->reference().format(), *parts)) : std::nullopt;
      if (identity) targets.insert(claim_on(*kind, *identity));
    }
  });
  targets.erase("");
  return {targets.begin(), targets.end()};
}

json::object unique_values(const Kind& kind, const json::object& resource) {
  json::object values;
  for (const auto& name : kind.api().unique_by()) {
    values[name] = meaning_of(*find_api_field(kind.api().fields(), name), find(resource, name));
  }
  return values;
}

std::vector<std::string> claims_of(const Kind& kind, const Identity& identity, const json::object& resource) {
  std::vector<std::string> claims = {claim_on(kind, identity)};
  if (!kind.api().unique_by().empty() && !resource.empty()) {
    claims.push_back(fmt::format("{}/{} {}", kind.api().host(),
                                 lower(expand(kind.api().unique_in(), identity.parameters)),
                                 to_text(unique_values(kind, resource))));
  }
  return claims;
}

std::optional<Obstacle> awaited_dependency(const World& world, const Object& object, bool for_create) {
  for (const auto& key : referred_to_by(world.state, object.state)) {
    if (!world.catalog.find(Key::parse(key).kind)) continue;
    const auto target = load_object(world, key);
    auto obstacle = target ? state_of_dependency(world, *target, for_create) : std::nullopt;
    if (!obstacle) continue;
    // A reference by `external` only lets its target go first. It works whatever becomes of that object.
    const bool by_name = std::ranges::count(object.state.references(), key) > 0;
    const bool in_ring = leads_to(world.state, key, object.state.key());
    if (by_name && in_ring)
      return Obstacle{reason::kDependencyInvalid, "it and " + title_of(key) + " wait for each other"};
    if (by_name || (!obstacle->lasting && !in_ring)) return obstacle;
  }
  return std::nullopt;
}

}  // namespace kedge
