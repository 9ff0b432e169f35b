#include "daemon/api/kubernetes/last_applied.h"

#include <algorithm>

#include "daemon/api/kubernetes/patches.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/meaning.h"

namespace kedge::kubernetes {
namespace {

FieldPath annotation_path() { return {"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"}; }

void redact(json::value& value, const json::value* shown) {
  if (auto* object = value.if_object()) {
    for (auto& pair : *object) redact(pair.value(), member(shown, pair.key()));
  } else if (auto* items = value.if_array()) {
    for (std::size_t i = 0; i < items->size(); ++i) redact((*items)[i], array_of(shown).if_contains(i));
  } else if (const bool is_shown = shown && (*shown == value || text_of(shown) == to_text(value));
             !is_shown && (value.is_number() || !text_of(&value).empty())) {
    value = json::string(kSensitive);
  }
}

// Moves the patch's nulls into `removed`.
void take_nulls(json::object& patch, FieldPath& path, FieldSet& removed) {
  json::object rest;
  for (auto& pair : patch) {
    path.emplace_back(pair.key());
    if (pair.value().is_object()) take_nulls(pair.value().get_object(), path, removed);
    if (pair.value().is_null()) {
      removed.insert(path);
    } else {
      rest[pair.key()] = std::move(pair.value());
    }
    path.pop_back();
  }
  patch = std::move(rest);
}

}  // namespace

std::string take_last_applied(json::object& document) {
  auto text = text_of(find(document, annotation_path()));
  erase(document, annotation_path());
  return text;
}

void put_last_applied(json::object& document, const std::string& text) {
  if (!text.empty()) put(document, annotation_path(), json::string(text));
}

std::string redacted(const std::string& text, const json::object& shown) {
  const auto given = parse_object(text);
  if (!given) return {};
  json::value kept = *given;
  kept.get_object().erase("status");
  for (const auto* name : {"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"}) {
    if (const FieldPath path = {"metadata", name}; find(*given, path)) erase(kept.get_object(), path);
  }
  const json::value known = shown;
  redact(kept, &known);
  // kubectl says "unchanged" only if it gets its own text back.
  return kept == *given ? text : canonical(kept) + "\n";
}

std::string last_applied_of(const Object& object, const FieldSet& fields) {
  auto manifest = without_secrets(object.manifest, object.kind);
  for (const auto& path : fields_in(manifest)) {
    if (!fields.contains(path)) remove_field(manifest, path, {});
  }
  return canonical(manifest);
}

void patch_from_file(json::object& target, const json::object& patch, const std::string& last_applied) {
  const auto earlier = fields_in(parse_or_empty(last_applied));
  auto additions = patch;
  FieldPath root;
  FieldSet removed;
  take_nulls(additions, root, removed);
  for (const auto& path : removed) {
    const auto is_within = [&](const FieldPath& field) { return std::ranges::mismatch(path, field).in1 == path.end(); };
    auto field = earlier.lower_bound(path);
    // The file itself says null. kubectl also says so of an empty map of annotations, which it makes up.
    if ((field == earlier.end() || !is_within(*field)) && path != FieldPath{"metadata", "annotations"})
      erase(target, path);
    for (; field != earlier.end() && is_within(*field); ++field) remove_field(target, as_stored(*field), {});
  }
  merge_patch(target, additions);
}

}  // namespace kedge::kubernetes
