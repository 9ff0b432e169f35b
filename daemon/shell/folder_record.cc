#include "daemon/shell/folder_record.h"

#include "daemon/engine/views.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr const char* kRow = "folder";

std::int64_t number_of(const json::value* value) { return value && value->is_int64() ? value->get_int64() : 0; }

}  // namespace

FolderRecord FolderRecord::load(const State& state, const std::string& folder) {
  FolderRecord record{.folder = folder};
  const auto row = parse_or_empty(state.get(pb::META, kRow).value_or(""));
  // A folder that has moved must not buy these again.
  for (const auto& pair : object_of(find(row, "deleted"))) record.memory.deleted[pair.key()] = text_of(&pair.value());
  if (text_at(row, "folder") != folder) return record;
  record.taken_ms = number_of(find(row, "takenMs"));
  record.revision = text_at(row, "revision");
  record.files = number_of(find(row, "files"));
  record.objects = number_of(find(row, "objects"));
  record.known_kinds = number_of(find(row, "knownKinds"));
  for (const auto& pair : object_of(find(row, "leftovers"))) {
    const auto& leftover = object_of(&pair.value());
    record.memory.leftovers[pair.key()] = {static_cast<Leftover::Hold>(number_of(find(leftover, "hold"))),
                                           text_at(leftover, "why"), text_at(leftover, "file")};
  }
  for (const auto& pair : object_of(find(row, "pruned")))
    record.memory.pruned[parse_integer(pair.key()).value_or(0)] = number_of(&pair.value());
  return record;
}

void FolderRecord::save(Engine& engine) const {
  json::object leftovers;
  for (const auto& [key, leftover] : memory.leftovers)
    leftovers[key] = {{"hold", static_cast<int>(leftover.hold)}, {"why", leftover.why}, {"file", leftover.file}};
  json::object pruned;
  for (const auto& [time_ms, count] : memory.pruned) pruned[std::to_string(time_ms)] = count;
  json::object deleted;
  for (const auto& [key, recreate] : memory.deleted) deleted[key] = recreate;
  auto text = to_text(json::object{{"folder", folder},
                                   {"takenMs", taken_ms},
                                   {"revision", revision},
                                   {"files", files},
                                   {"objects", objects},
                                   {"knownKinds", known_kinds},
                                   {"leftovers", std::move(leftovers)},
                                   {"pruned", std::move(pruned)},
                                   {"deleted", std::move(deleted)}});
  if (engine.world().state.get(pb::META, kRow) == text) return;
  ChangedTables changes;
  changes[pb::META].emplace(kRow, std::move(text));
  engine.tidy(changes);
}

json::object FolderRecord::view() const {
  json::object view = {{"folder", folder}};
  if (taken_ms != 0)
    view["taken"] = {{"time", time_text(taken_ms)}, {"revision", revision}, {"files", files}, {"objects", objects}};
  auto& waiting = view["waiting"].emplace_array();
  for (const auto& [key, leftover] : memory.leftovers) {
    auto entry = key_view(Key::parse(key));
    entry["file"] = leftover.file;
    entry["why"] = leftover.why;
    waiting.push_back(std::move(entry));
  }
  auto& deleted = view["deleted"].emplace_array();
  for (const auto& [key, recreate] : memory.deleted) deleted.push_back(key_view(Key::parse(key)));
  return view;
}

}  // namespace kedge
