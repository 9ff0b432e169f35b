#include "reconcilers/schema/manifest.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "reconcilers/schema/annotations.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/shape_check.h"
#include "reconcilers/schema/spec_check.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// The text at a key that must be there. If it is missing, a key that looks like it takes the blame.
std::optional<std::string> required_text(const json::value* parent, const std::string& parent_path,
                                         const std::string& key, Problems& problems) {
  const auto path = child_path(parent_path, key);
  if (const auto* value = member(parent, key)) {
    return expect_text(*value, path, problems) ? std::optional(text_of(value)) : std::nullopt;
  }
  for (const auto& pair : object_of(parent)) {
    if (const auto hint = suggestion(pair.key(), {key}); !hint.empty() && pair.key() != key) {
      problems.error(child_path(parent_path, pair.key()), "unknown field" + hint);
      return std::nullopt;
    }
  }
  problems.error(path, "is required");
  return std::nullopt;
}

std::string why_unknown(const std::string& kind, const std::string& api_version, const Catalog& catalog) {
  if (kind == "ConfigConnector" || kind == "ConfigConnectorContext") {
    return kind + " configures Config Connector itself; in place of actuationMode: Paused, annotate the Namespace " +
           "with kedge/mode: paused";
  }
  auto names = catalog.names();
  names.insert(names.end(), {std::string(kNamespaceKind), std::string(kSecretKind)});
  const auto hint = suggestion(kind, names);
  // One that differs from ours only in a letter or two may well be a real kind of the same service.
  if (api_version.contains(".cnrm.cloud.google.com/")) {
    return fmt::format(
        "unknown kind {}{}{} If it is a kind of Config Connector's that kedge lacks, `kedge schema import` "
        "can add it: see docs/importing-a-kind.md",
        quote(kind), hint, hint.empty() ? "; `kedge kinds` lists those that kedge has." : "");
  }
  return fmt::format("unknown kind {}{}", quote(kind),
                     hint.empty() ? "; `kedge kinds` lists those that kedge has" : hint);
}

void check_version(const std::string& given, std::string_view name, const Kind* kind, Problems& problems) {
  std::vector<std::string> served;
  if (!kind) served.push_back(local_api_version(name));
  if (kind) {
    for (const auto& version : kind->file().versions()) served.push_back(kind->file().group() + "/" + version);
  }
  if (std::ranges::count(served, given) == 0) {
    problems.error("apiVersion",
                   fmt::format("{} is not a version of this kind; use {}", quote(given), fmt::join(served, " or ")));
  }
}

const json::value* condition_in(const json::object& document, std::string_view type, std::string_view status) {
  const auto& conditions = array_of(find(document, "status.conditions"));
  const auto* found = std::ranges::find_if(conditions, [&](const auto& condition) {
    return text_in(&condition, "type") == type && text_in(&condition, "status") == status;
  });
  return found == conditions.end() ? nullptr : found;
}

// A Ready from before the last edit, or beside Crossplane's failed sync, does not say that the spec reached the cloud.
bool lags(const json::object& document) {
  const auto* unsynced = condition_in(document, "Synced", "False");
  const auto* generation = find(document, "metadata.generation");
  const auto* observed = find(document, "status.observedGeneration");
  return (unsynced && text_in(unsynced, "reason") != "ReconcilePaused") ||
         (generation && observed && *generation != *observed);
}

Provenance provenance_of(const json::object& document, const Kind* kind) {
  Provenance provenance{.uid = text_at(document, "metadata.uid"),
                        .resource_version = text_at(document, "metadata.resourceVersion")};
  const auto& status = object_of(find(document, "status"));
  provenance.is_dump = !provenance.uid.empty() || !status.empty();
  provenance.was_ready = condition_in(document, "Ready", "True") != nullptr;
  provenance.was_in_effect = provenance.was_ready && !lags(document);
  if (!kind) return provenance;
  provenance.resource_name = text_at(status, "externalRef");
  for (const auto& field : kind->file().status()) {
    if (field.api().empty() && field.value().empty() && !field.by_code() && provenance.resource_name.empty()) {
      provenance.resource_name = text_at(status, field.name());
    }
  }
  return provenance;
}

json::object checked_metadata(json::value& metadata, const Manifest& manifest, Problems& problems) {
  expect_fields(metadata,
                {"name", "namespace", "labels", "annotations", "uid", "resourceVersion", "generation", "selfLink",
                 "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "finalizers", "generateName",
                 "managedFields", "ownerReferences"},
                "metadata", problems);
  auto& given = metadata.get_object();
  if (given.contains("deletionTimestamp")) {
    problems.error("metadata.deletionTimestamp", "the object was being deleted; leave it out, or remove this field");
  }
  json::object kept = {{"name", manifest.key.name}};
  if (!manifest.key.space.empty()) kept["namespace"] = manifest.key.space;
  for (const std::string part : {"labels", "annotations"}) {
    auto* map = given.if_contains(part);
    if (!map || !expect_text_map(*map, "metadata." + part, problems)) continue;
    if (part == "annotations") check_annotations(map->get_object(), manifest.kind, problems);
    if (!map->get_object().empty()) kept[part] = std::move(*map);
  }
  // As a label it would do nothing, and what it was meant to protect would go unprotected.
  for (const auto& pair : object_of(find(kept, "labels"))) {
    if (pair.key().starts_with("kedge/") || pair.key() == annotation::kDeletionPolicy ||
        pair.key() == annotation::kProject) {
      problems.error(child_path("metadata.labels", pair.key()), "belongs under annotations");
    }
  }
  return kept;
}

void check_id(const Manifest& manifest, Problems& problems) {
  const auto& kind = *manifest.kind;
  const auto& fields = kind.spec().fields;
  const auto id_field = std::ranges::find(fields, "id", [](const Field& field) { return field.spec->parameter(); });
  const auto id_path = id_field == fields.end() ? "spec.resourceID" : id_field->path;
  const auto* given = kind.is_crossplane()
                          ? member(find(manifest.content, "metadata.annotations"), annotation::kExternalName)
                          : find(manifest.content, id_path);
  if (!given && (kind.api().server_id() || !(kind.is_crossplane() || kind.spec().child("resourceID")))) return;
  if (given && (!given->is_string() || (*given == "" && id_path != "spec.resourceID"))) return;
  const auto* field = kind.id_prefix();
  if (const auto prefix = field ? text_at(manifest.content, field->path) : ""; !prefix.empty()) {
    if (given && !text_of(given).starts_with(prefix)) {
      problems.error(field->path, "spec.resourceID does not start with it; give one of them");
    } else if (const auto id = prefixed_id(prefix, manifest.key.text()); !given && !kind.accepts_id(id)) {
      problems.error(field->path,
                     fmt::format("it gives {}, which cannot be the id of a {}{}{}", quote(id), kind.name(),
                                 kind.api().id_rule().empty() ? "" : ": that takes ", kind.api().id_rule()));
    }
    if (!given) return;
  }
  const auto id = given ? text_of(given) : manifest.key.name;
  if (manifest.kind->accepts_id(id)) return;
  const auto& rule = manifest.kind->api().id_rule();
  problems.error(given && !kind.is_crossplane() ? id_path : "metadata.name",
                 fmt::format("{} cannot be the id of a {}{}{}", quote(id), manifest.key.kind,
                             rule.empty() ? "" : ", which takes " + rule, given ? "" : "; set spec.resourceID"));
}

void take_resource(json::value& document, Manifest& manifest, const Catalog& catalog, Problems& problems) {
  auto& spec = document.get_object()["spec"];
  if (spec.is_null()) spec.emplace_object();
  check_spec(spec, *manifest.kind, catalog, problems);
  if (!object_of(&spec).empty()) manifest.content["spec"] = std::move(spec);
  check_id(manifest, problems);
  const auto& secret = object_of(find(manifest.content, "spec.writeConnectionSecretToRef"));
  if (!secret.empty() &&
      !(is_object_name(text_at(secret, "name")) && is_namespace_name(text_at(secret, "namespace")))) {
    problems.error("spec.writeConnectionSecretToRef", "takes names of lower-case letters, digits and dashes");
  }
}

void take_provider_config(json::value& document, Manifest& manifest, Problems& problems) {
  auto& spec = document.get_object()["spec"];
  if (!expect_fields(spec, {"projectID", "credentials", "clientOptions"}, "spec", problems)) return;
  if (const auto project = required_text(&spec, "spec", "projectID", problems); project && !is_project(*project)) {
    problems.error("spec.projectID", quote(*project) + " is not a project id");
  }
  if (!object_of(member(&spec, "clientOptions")).empty()) {
    problems.error("spec.clientOptions",
                   "kedge cannot honour this field: only the daemon's --endpoint redirects calls");
  }
  auto& credentials = spec.get_object()["credentials"];
  if (!expect_fields(credentials, {"source", "secretRef", "env", "fs"}, "spec.credentials", problems)) return;
  const auto source = required_text(&credentials, "spec.credentials", "source", problems);
  if (source == "Secret") {
    check_secret_selector(credentials.get_object()["secretRef"], "spec.credentials.secretRef", problems);
  } else if (source && source != "InjectedIdentity" && source != "None") {
    problems.error("spec.credentials.source",
                   "use Secret, or InjectedIdentity for the daemon's own credentials; a manifest cannot name the "
                   "daemon's files or environment");
  }
  manifest.content["spec"] = std::move(spec);
}

void take_secret(json::value& document, Manifest& manifest, Problems& problems) {
  static const RE2 kKey(R"([-\w.]{1,253})");
  json::object data;
  for (const std::string part : {"data", "stringData"}) {
    const auto* map = member(&document, part);
    if (!map || !expect_text_map(*map, part, problems)) continue;
    for (const auto& pair : map->get_object()) {
      const auto path = child_path(part, pair.key());
      const auto text = text_of(&pair.value());
      const auto bytes = part == "data" && text != kSensitive ? from_base64(text) : text;
      if (!RE2::FullMatch(std::string_view(pair.key()), kKey)) {
        problems.error(path, "a key takes letters, digits and -_.");
      }
      if (!bytes) problems.error(path, "is not base64; plain text goes under stringData");
      data[pair.key()] = bytes == kSensitive ? std::string(kSensitive) : to_base64(bytes.value_or(""));
    }
  }
  const auto* type = member(&document, "type");
  manifest.content["type"] = type && expect_text(*type, "type", problems) ? text_of(type) : "Opaque";
  const auto* immutable = member(&document, "immutable");
  if (immutable && expect_bool(*immutable, "immutable", problems) && is_true(immutable)) {
    manifest.content["immutable"] = true;
  }
  manifest.content["data"] = std::move(data);
}

}  // namespace

std::optional<Key> identify_document(const json::value& document, std::string_view default_namespace,
                                     const Catalog& catalog, Problems& problems) {
  if (!document.is_object()) {
    problems.error("", "this is not a manifest: expected a mapping with apiVersion, kind and metadata");
    return std::nullopt;
  }
  const auto kind = required_text(&document, "", "kind", problems);
  if (!kind) return std::nullopt;
  if (!is_local_kind(*kind) && !catalog.find(*kind)) {
    problems.error("kind", why_unknown(*kind, text_in(&document, "apiVersion"), catalog));
    return std::nullopt;
  }
  if (const auto version = required_text(&document, "", "apiVersion", problems)) {
    check_version(*version, *kind, catalog.find(*kind), problems);
  }
  const auto* metadata = member(&document, "metadata");
  if (!metadata) required_text(&document, "", "metadata", problems);
  if (!metadata || !expect_mapping(*metadata, "metadata", problems)) return std::nullopt;
  const auto name = required_text(metadata, "metadata", "name", problems);
  if (!name) return std::nullopt;

  const auto* space = member(metadata, "namespace");
  if (space && !expect_text(*space, "metadata.namespace", problems)) return std::nullopt;
  Key key{*kind, text_of(space).empty() ? std::string(default_namespace) : text_of(space), *name};
  if (catalog.is_cluster_scoped(key.kind)) key.space.clear();
  if (!(key.kind == kNamespaceKind ? is_namespace_name(key.name) : is_object_name(key.name))) {
    problems.error("metadata.name",
                   quote(key.name) + " is not a name: use lower-case letters, digits and dashes" +
                       (is_local_kind(key.kind) ? "" : "; spec.resourceID can give the resource another"));
    return std::nullopt;
  }
  if (!key.space.empty() && !is_namespace_name(key.space)) {
    problems.error("metadata.namespace",
                   quote(key.space) + " is not a name: use lower-case letters, digits and dashes");
    return std::nullopt;
  }
  return key;
}

std::optional<Manifest> validate(json::value document, std::string_view default_namespace, const Catalog& catalog,
                                 Problems& problems) {
  const auto key = identify_document(document, default_namespace, catalog, problems);
  if (!key) return std::nullopt;
  Manifest manifest{.key = *key, .kind = catalog.find(key->kind)};
  manifest.provenance = provenance_of(document.get_object(), manifest.kind);
  manifest.content = {{"apiVersion", text_in(&document, "apiVersion")}, {"kind", key->kind}};

  std::vector<std::string> known = {"apiVersion", "kind", "metadata", "spec", "status"};
  if (key->kind == kSecretKind) known = {"apiVersion", "kind", "metadata", "data", "stringData", "type", "immutable"};
  expect_fields(document, known, "", problems);
  manifest.content["metadata"] = checked_metadata(document.get_object()["metadata"], manifest, problems);
  if (manifest.kind) {
    take_resource(document, manifest, catalog, problems);
  } else if (key->kind == kSecretKind) {
    take_secret(document, manifest, problems);
  } else if (key->kind == kProviderConfigKind) {
    take_provider_config(document, manifest, problems);
  } else if (auto* spec = document.get_object().if_contains("spec")) {
    expect_fields(*spec, {"finalizers"}, "spec", problems);
  }
  if (to_text(manifest.content).size() > limits::kObjectBytes) {
    problems.error("", fmt::format("the object is larger than {} MiB", limits::kObjectBytes >> 20));
  }
  if (problems.has_error()) return std::nullopt;
  return manifest;
}

}  // namespace kedge
