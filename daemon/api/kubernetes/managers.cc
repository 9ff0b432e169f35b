#include "daemon/api/kubernetes/managers.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/api/kubernetes/last_applied.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/limits.h"

namespace kedge::kubernetes {
namespace {

bool is_same(const Manager& a, const Manager& b) { return a.name == b.name && a.applies == b.applies; }

}  // namespace

Managers::Managers(const Object& object) {
  const auto stored = parse_object(object.state.managers());
  if (!stored) {
    managers_.push_back({std::string(kOwnManager), false, text_at(object.manifest, "apiVersion"),
                         time_text(object.state.applied_ms()), fields_in(object.manifest)});
    return;
  }
  last_applied = text_at(*stored, "lastApplied");
  if (object.state.from_dump()) dumper = text_at(*stored, "dumper");
  for (const auto& item : array_of(find(*stored, "managedFields"))) {
    const auto& entry = object_of(&item);
    managers_.push_back({text_at(entry, "manager"), text_at(entry, "operation") == "Apply",
                         text_at(entry, "apiVersion"), text_at(entry, "time"),
                         from_fields_v1(object_of(find(entry, "fieldsV1")))});
  }
}

std::string Managers::text() const {
  const auto is_ours = [](const Manager& manager) { return manager.name == kOwnManager && !manager.applies; };
  if (last_applied.empty() && std::ranges::all_of(managers_, is_ours)) return {};
  json::object stored;
  auto& entries = stored["managedFields"].emplace_array();
  for (const auto& manager : managers_) {
    entries.push_back(json::object{{"manager", manager.name},
                                   {"operation", manager.applies ? "Apply" : "Update"},
                                   {"apiVersion", manager.api_version},
                                   {"time", manager.time},
                                   {"fieldsType", "FieldsV1"},
                                   {"fieldsV1", to_fields_v1(manager.fields)}});
  }
  if (!last_applied.empty()) stored["lastApplied"] = last_applied;
  if (!dumper.empty()) stored["dumper"] = dumper;
  return to_text(stored);
}

bool Managers::is_of_a_file(const Manager& manager) const {
  if (manager.name == dumper) return true;
  return manager.applies ? manager.name == kServerSideManager
                         : manager.name == kOwnManager || manager.name == kClientSideManager;
}

FieldSet Managers::of_the_file() const {
  const Manager file{.name = std::string(kOwnManager)};
  auto merged = *this;
  merged.hand_file_to(file);
  auto fields = merged.of(file);
  for (const auto& path : merged.of_others(file)) fields.erase(path);
  return fields;
}

void Managers::hand_file_to(const Manager& heir) {
  if (std::ranges::none_of(managers_, [&](const Manager& other) { return is_same(other, heir); }))
    managers_.emplace_back(heir).fields.clear();
  auto& taker = *std::ranges::find_if(managers_, [&](const Manager& other) { return is_same(other, heir); });
  for (auto& manager : managers_) {
    if (&manager != &taker && is_of_a_file(manager)) taker.fields.merge(std::exchange(manager.fields, {}));
  }
}

FieldSet Managers::of(const Manager& manager) const {
  const auto found = std::ranges::find_if(managers_, [&](const Manager& other) { return is_same(other, manager); });
  return found == managers_.end() ? FieldSet() : found->fields;
}

FieldSet Managers::of_others(const Manager& manager) const {
  FieldSet fields;
  for (const auto& other : managers_) {
    if (!is_same(other, manager)) fields.insert(other.fields.begin(), other.fields.end());
  }
  return fields;
}

std::vector<Conflict> Managers::conflicts(const Manager& manager, const json::object& before,
                                          const json::object& after) const {
  std::vector<Conflict> found;
  for (const auto& other : managers_) {
    if (is_same(other, manager)) continue;
    for (const auto& path : other.fields) {
      if (!is_kept(path, before, after)) found.push_back({other.name, fmt::format(".{}", fmt::join(path, "."))});
    }
  }
  return found;
}

void Managers::record(Manager manager, bool gives_file, const json::object& before, const json::object& after) {
  const auto earlier = of(manager);
  if (!gives_file) manager.fields.insert(earlier.begin(), earlier.end());
  bool has_changed = false;
  for (const auto& path : fields_in(after)) {
    if (is_kept(path, before, after)) continue;
    has_changed = true;
    if (!gives_file) manager.fields.insert(path);
  }
  std::erase_if(manager.fields, [&](const FieldPath& path) { return !find(after, path); });
  // A request that changes nothing must leave the text as it was, time and all.
  const bool is_news = has_changed || manager.fields != earlier;
  for (auto& other : managers_) {
    if (is_same(other, manager)) {
      if (is_news) other.fields.clear();
    } else {
      std::erase_if(other.fields, [&](const FieldPath& path) { return !is_kept(path, before, after); });
    }
  }
  if (is_news) managers_.push_back(std::move(manager));
  std::erase_if(managers_, [](const Manager& other) { return other.fields.empty(); });
  if (managers_.size() <= limits::kFieldManagers) return;
  managers_[1].fields.merge(managers_[0].fields);
  managers_[1].name = "ancient-changes";
  managers_[1].applies = false;
  managers_.erase(managers_.begin());
}

void show_managers(const pb::ObjectState& state, json::object& view) {
  auto stored = state.managers().empty() ? std::nullopt : parse_object(state.managers());
  if (!stored) return;
  if (!array_of(find(*stored, "managedFields")).empty())
    view["metadata"].as_object()["managedFields"] = std::move((*stored)["managedFields"]);
  put_last_applied(view, text_at(*stored, "lastApplied"));
}

}  // namespace kedge::kubernetes
