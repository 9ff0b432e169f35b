#include "daemon/api/kubernetes/field_set.h"

namespace kedge::kubernetes {
namespace {

void add_leaves(const json::value& value, FieldPath& path, FieldSet& fields) {
  if (object_of(&value).empty() && !value.is_null()) fields.insert(path);
  for (const auto& pair : object_of(&value)) {
    path.emplace_back(pair.key());
    add_leaves(pair.value(), path, fields);
    path.pop_back();
  }
}

void add_tree(const json::object& tree, FieldPath& path, FieldSet& fields) {
  if (!path.empty() && (tree.empty() || tree.contains("."))) fields.insert(path);
  for (const auto& pair : tree) {
    if (!pair.key().starts_with("f:")) continue;
    path.emplace_back(pair.key().substr(2));
    add_tree(object_of(&pair.value()), path, fields);
    path.pop_back();
  }
}

}  // namespace

FieldSet fields_in(const json::object& manifest) {
  FieldSet fields;
  for (auto path : std::vector<FieldPath>{{"metadata", "labels"},
                                          {"metadata", "annotations"},
                                          {"spec"},
                                          {"data"},
                                          {"stringData"},
                                          {"type"},
                                          {"immutable"}}) {
    const auto* value = find(manifest, path);
    if (value && !(value->is_object() && value->get_object().empty())) add_leaves(*value, path, fields);
  }
  return fields;
}

FieldPath as_stored(FieldPath path) {
  if (path.front() == "stringData") path.front() = "data";
  return path;
}

bool is_kept(const FieldPath& path, const json::object& before, const json::object& after) {
  const auto* was = find(before, path);
  const auto* is = find(after, path);
  return was && is && ((was->is_object() && is->is_object()) || *was == *is);
}

void remove_field(json::object& manifest, FieldPath path, const FieldSet& kept) {
  for (; !path.empty() && !kept.contains(path) && object_of(find(manifest, path)).empty(); path.pop_back())
    erase(manifest, path);
}

json::object to_fields_v1(const FieldSet& fields) {
  json::object tree;
  for (const auto& path : fields) {
    auto* node = &tree;
    for (const auto& key : path) {
      const auto [entry, is_new] = node->emplace(std::string("f:").append(key), json::object());
      node = &entry->value().get_object();
      // The set is in order, so an empty node that was there is a field itself.
      if (!is_new && node->empty()) node->emplace(".", json::object());
    }
  }
  return tree;
}

FieldSet from_fields_v1(const json::object& tree) {
  FieldSet fields;
  FieldPath path;
  add_tree(tree, path, fields);
  return fields;
}

}  // namespace kedge::kubernetes
