#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/schema/changes/change.h"

namespace kedge {
namespace {

const Crd::Version* version_named(const Crd& crd, const std::string& name) {
  const auto found = std::ranges::find(crd.versions, name, &Crd::Version::name);
  return found == crd.versions.end() ? nullptr : &*found;
}

std::vector<std::string> column_texts(const Crd::Version& version) {
  std::vector<std::string> texts;
  for (const auto& column : version.columns) texts.insert(texts.end(), {column.name, column.type, column.json_path});
  return texts;
}

class CrdComparison {
 public:
  CrdComparison(std::string kind, std::vector<SchemaChange>& changes) : kind_(std::move(kind)), changes_(changes) {}

  void compare(const Crd* before, const Crd* after) {
    if (before == nullptr) return note(false, "", "the kind is added");
    if (after == nullptr) return note(true, "", "the kind is removed");
    const auto scope = [](const Crd* crd) { return crd->namespaced ? "Namespaced" : "Cluster"; };
    compare_name("the scope", scope(before), scope(after));
    compare_name("the plural", before->plural, after->plural);
    compare_name("the singular", before->singular_name(), after->singular_name());
    compare_name("the list kind", before->list_kind_name(), after->list_kind_name());
    compare_aliases("short name", before->short_names, after->short_names);
    compare_aliases("category", before->categories, after->categories);
    for (const auto& version : before->versions) compare_version(version, version_named(*after, version.name));
    for (const auto& version : after->versions) {
      if (version_named(*before, version.name) == nullptr) note(false, version.name, "the version is added");
    }
    compare_storage(before->stored(), after->stored());
  }

 private:
  void note(bool is_breaking, const std::string& version, std::string message) {
    changes_.push_back({is_breaking, "", std::move(message), kind_, version});
  }

  void compare_name(std::string_view what, std::string_view before, std::string_view after) {
    if (before != after) note(true, "", fmt::format("{} changes from {} to {}", what, before, after));
  }

  void compare_aliases(std::string_view what, const std::vector<std::string>& before,
                       const std::vector<std::string>& after) {
    for (const auto& name : before) {
      if (std::ranges::count(after, name) == 0) note(true, "", fmt::format("the {} {} is removed", what, name));
    }
    for (const auto& name : after) {
      if (std::ranges::count(before, name) == 0) note(false, "", fmt::format("the {} {} is added", what, name));
    }
  }

  void compare_version(const Crd::Version& before, const Crd::Version* after) {
    const auto& name = before.name;
    if (after == nullptr) {
      // To stop serving a version was the breaking step.
      return note(before.served || before.storage, name, "the version is removed");
    }
    if (before.served != after->served) {
      note(before.served, name, before.served ? "the version is no longer served" : "the version is now served");
    }
    // Either way, whoever writes the status has to write it elsewhere.
    if (before.has_status != after->has_status) {
      note(true, name, fmt::format("the status subresource is {}", before.has_status ? "removed" : "added"));
    }
    if (column_texts(before) != column_texts(*after)) note(false, name, "the printer columns change");
    for (auto& change : schema_changes(before.schema, after->schema)) {
      change.kind = kind_;
      change.version = name;
      changes_.push_back(std::move(change));
    }
  }

  // Every object is written again in the new version's shape.
  void compare_storage(const Crd::Version& before, const Crd::Version& after) {
    if (before.name == after.name) return;
    const auto changes = schema_changes(before.schema, after.schema);
    const auto first = std::ranges::find(changes, true, &SchemaChange::is_breaking);
    const auto loss = first == changes.end() ? "" : fmt::format(", and differs ({}: {})", first->path, first->message);
    note(first != changes.end(), after.name, fmt::format("the version is stored in place of {}{}", before.name, loss));
  }

  std::string kind_;
  std::vector<SchemaChange>& changes_;
};

}  // namespace

std::vector<SchemaChange> crd_changes(const std::vector<Crd>& before, const std::vector<Crd>& after) {
  std::map<std::string, std::pair<const Crd*, const Crd*>> pairs;
  for (const auto& crd : before) pairs[crd.kind + "." + crd.group].first = &crd;
  for (const auto& crd : after) pairs[crd.kind + "." + crd.group].second = &crd;
  std::vector<SchemaChange> changes;
  for (const auto& [kind, pair] : pairs) CrdComparison(kind, changes).compare(pair.first, pair.second);
  return changes;
}

}  // namespace kedge
