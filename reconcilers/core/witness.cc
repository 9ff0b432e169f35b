#include "reconcilers/core/witness.h"

#include <set>

#include "reconcilers/core/diff.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// A stale read may give a set in another order.
json::value unordered(json::value value) {
  if (auto* items = value.if_array()) {
    std::multiset<std::string> texts;
    for (auto& item : *items) texts.insert(canonical(unordered(std::move(item))));
    return json::array(texts.begin(), texts.end());
  }
  if (auto* object = value.if_object()) {
    for (auto& pair : *object) pair.value() = unordered(std::move(pair.value()));
  }
  return value;
}

}  // namespace

std::string witness_of(const Kind& kind, const pb::Intent& intent, const json::object& resource) {
  // What moves by itself within a field is no sign of our write, unless it is the very field that is named.
  const auto writable = writable_part(kind.fields(), resource);
  json::object part;
  for (const auto& path : intent.witness_fields()) {
    const auto* value = find(writable, path);
    if (!value) value = find(resource, path);
    if (value) part[path] = unordered(*value);
  }
  return digest(canonical(part));
}

}  // namespace kedge
