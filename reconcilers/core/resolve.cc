#include "reconcilers/core/resolve.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reconcilers/core/family.h"
#include "reconcilers/core/leaves.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// Which value of which Secret. The Secret's key is empty for a value that is given inline.
struct Selector {
  std::string secret;
  std::string key;
};

// Takes Config Connector's form, and Crossplane's {name, namespace, key}.
Selector selector_of(const json::value* sensitive, const Object& from) {
  const auto* nested = find(object_of(sensitive), "valueFrom.secretKeyRef");
  const auto& selector = object_of(nested ? nested : sensitive);
  const auto name = text_at(selector, "name");
  if (name.empty()) return {};
  const auto space = text_at(selector, "namespace");
  return {Key{std::string(kSecretKind), space.empty() ? from.key.space : space, name}.text(), text_at(selector, "key")};
}

std::expected<std::string, Obstacle> secret_value(const World& world, const Selector& selector,
                                                  const std::string& path) {
  const auto secret = load_object(world, selector.secret);
  const auto title = title_of(selector.secret);
  if (!secret) return std::unexpected(Obstacle{reason::kDependencyNotFound, title + " does not exist", true, path});
  if (has_lost_secrets(world.state, secret->state))
    return std::unexpected(
        lost_secret(fmt::format("the key {} of {}", quote(selector.key), title), selector.secret, path));
  if (const auto* value = member(find(secret->manifest, "data"), selector.key)) return text_of(value);
  return std::unexpected(
      Obstacle{reason::kDependencyInvalid, fmt::format("{} has no key {}", title, quote(selector.key)), true, path});
}

std::expected<std::string, Obstacle> own_secret(const World& world, const Object& object, const json::value* given,
                                                const std::string& path) {
  if (has_lost_secrets(world.state, object.state))
    return std::unexpected(lost_secret("its value", object.state.key(), path));
  return text_of(given);
}

Selector credentials_selector(const Object& provider_config) {
  const auto& credentials = object_of(find(provider_config.manifest, "spec.credentials"));
  return text_at(credentials, "source") == "Secret" ? selector_of(find(credentials, "secretRef"), provider_config)
                                                    : Selector();
}

// Spells each Secret that is named as a whole as one selector for each of its keys.
void select_keys(const Field& field, json::value& value) {
  if (auto* items = value.if_array()) {
    for (auto& item : *items) select_keys(field, item);
  } else if (field.spec->names_secret()) {
    json::object keys;
    for (const auto& child : field.fields) {
      auto selector = object_of(&value);
      selector["key"] = child.name();
      put(keys, std::array<std::string, 3>{child.name(), "valueFrom", "secretKeyRef"}, std::move(selector));
    }
    value = std::move(keys);
  } else if (auto* object = field.shape() == pb::ApiField::MAP ? nullptr : value.if_object()) {
    for (auto& pair : *object) {
      if (const auto* child = field.child(pair.key())) select_keys(*child, pair.value());
    }
  }
}

// Only if the manifest gives that API field in no other way. The object's annotations go before its Namespace's.
void add_annotated_references(const World& world, const Object& object, json::object& spec) {
  const auto& fields = object.kind->spec().fields;
  const auto is_annotated = [](const Field& field) { return !field.spec->annotation().empty(); };
  if (std::ranges::none_of(fields, is_annotated)) return;
  const auto space = load_object(world, Key::of_namespace(object.key.space).text());
  for (const auto* holder : {&object, space ? &*space : &object}) {
    for (const auto& field : fields) {
      const auto gives_it = [&](const Field& other) { return other.api == field.api && spec.contains(other.name()); };
      const auto value =
          is_annotated(field) ? holder->annotation("cnrm.cloud.google.com/" + field.spec->annotation()) : "";
      if (!value.empty() && std::ranges::none_of(fields, gives_it)) spec[field.name()] = {{"external", value}};
    }
  }
}

// As Config Connector has it: spec.labels take the place of metadata.labels, and a key with a prefix is the cluster's.
json::object desired_part(const World& world, const Object& object) {
  json::object desired = {{"spec", object_of(find(object.manifest, "spec"))}};
  add_annotated_references(world, object, desired["spec"].get_object());
  if (object.kind->has_secrets()) select_keys(object.kind->spec(), desired["spec"]);
  family_of(*object.kind)->rewrite(desired["spec"].get_object());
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

std::expected<Resolved, Obstacle> resolve(const World& world, const Object& object, const Identity& identity) {
  json::value desired = desired_part(world, object);
  Resolved resolved;
  std::optional<Obstacle> obstacle;
  visit_indirect(object.kind->root(), desired, [&](const Field& field, json::value& value, const std::string& path) {
    if (obstacle || field.spec->reference().parent()) return;
    const auto* given = inline_secret(field, value);
    const auto text = given                  ? own_secret(world, object, given, path)
                      : field.is_sensitive() ? secret_value(world, selector_of(&value, object), path)
                                             : reference_text(world, object, field, value, identity.parameters);
    if (text) {
      value = json::string(*text);
    } else if (!text.error().lasting) {
      value = json::string(kStandIn);
      (field.create_only ? resolved.for_create : resolved.pending) = text.error();
    } else {
      value = nullptr;
      (field.create_only ? resolved.for_create : obstacle) = text.error();
    }
  });
  if (obstacle) return std::unexpected(*obstacle);
  resolved.desired = std::move(desired.get_object());
  return resolved;
}

std::vector<std::string> references_of(const World& world, const Object& object, const Parameters& own) {
  std::set<std::string> targets = {provider_config_key(object)};
  if (!object.key.space.empty()) targets.insert(Key::of_namespace(object.key.space).text());
  if (object.key.kind == kProviderConfigKind) targets.insert(credentials_selector(object).secret);
  const auto add = [&](const Field& field, json::value& value, const std::string&) {
    if (field.is_sensitive()) {
      targets.insert(selector_of(&value, object).secret);
    } else if (member(&value, "name")) {
      targets.insert(target_key(field, value, object));
    } else if (const auto* kind = world.catalog.find(field.spec->reference().kind())) {
      const auto identity = Identity::parse(*kind, reference_text(world, object, field, value, own).value_or(""));
      if (identity) targets.insert(claim_on(*kind, *identity));
    }
  };
  if (object.kind) {
    std::ranges::move(family_of(*object.kind)->references(object), std::inserter(targets, targets.end()));
    json::value desired = desired_part(world, object);
    visit_indirect(object.kind->root(), desired, add);
  }
  targets.erase("");
  return {targets.begin(), targets.end()};
}

std::expected<std::string, Obstacle> credentials_of(const World& world, const Object& object) {
  const auto key = provider_config_key(object);
  const auto config = key.empty() ? std::nullopt : load_object(world, key);
  const auto selector = config ? credentials_selector(*config) : Selector();
  if (selector.secret.empty()) return "";
  auto credentials = secret_value(world, selector, "");
  if (!credentials) credentials.error().message = title_of(key) + " has no credentials: " + credentials.error().message;
  return credentials;
}

json::object unique_values(const Kind& kind, const json::object& resource) {
  json::object values;
  for (const auto& name : kind.api().unique_by()) {
    values[name] = meaning_of(*find_api_field(kind.api().fields(), name), find(resource, name));
  }
  return values;
}

std::string claim_on_connection_secret(std::string_view space, std::string_view name) {
  return fmt::format("kedge/the connection secret {}/{}", space, name);
}

std::vector<std::string> claims_of(const Object& object, const Identity& identity, const json::object& resource) {
  const auto& kind = *object.kind;
  std::vector<std::string> claims;
  if (identity.parameters.at("id") != kUnknownId) claims.push_back(claim_on(kind, identity));
  if (const auto& secret = object_of(find(object.manifest, "spec.writeConnectionSecretToRef")); !secret.empty()) {
    claims.push_back(claim_on_connection_secret(text_at(secret, "namespace"), text_at(secret, "name")));
  }
  if (!kind.api().unique_by().empty() && !resource.empty()) {
    claims.push_back(fmt::format("{}/{} {}", kind.api().host(),
                                 lower(expand(kind.api().unique_in(), identity.parameters)),
                                 to_text(unique_values(kind, resource))));
  }
  return claims;
}

std::optional<Obstacle> awaited_dependency(const World& world, const Object& object, bool for_create) {
  if (auto credentials = credentials_of(world, object); !credentials) return credentials.error();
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
