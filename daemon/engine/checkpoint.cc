#include "daemon/engine/checkpoint.h"

#include <algorithm>

#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::vector<std::string> without_empty(std::vector<std::string> hashes) {
  std::erase(hashes, "");
  return hashes;
}

}  // namespace

pb::Checkpoint checkpoint_of(const Tables& stored) {
  pb::Checkpoint checkpoint;
  if (!checkpoint.ParseFromString(stored.get(pb::META, kCheckpointRow).value_or("")))
    throw DamagedStore("the journal's checkpoint cannot be read");
  return checkpoint;
}

std::optional<std::string> CheckpointTables::get(pb::Table table, std::string_view key) const {
  return table == pb::BODIES ? stored_.get(table, key) : stored_.get(pb::CHECKPOINT, checkpoint_key(table, key));
}

void CheckpointTables::scan(pb::Table table, std::string_view prefix, const Visit& visit) const {
  if (table == pb::BODIES) return stored_.scan(table, prefix, visit);
  stored_.scan(pb::CHECKPOINT, checkpoint_key(table, prefix),
               [&](std::string_view key, std::string_view value) { return visit(key.substr(1), value); });
}

std::string checkpoint_key(pb::Table table, std::string_view key) {
  return std::string(1, static_cast<char>('0' + table)).append(key);
}

void toggle_row(std::string& sum, std::string_view key, std::string_view value) {
  const auto hash = digest(digest(key).append(value));
  sum.resize(hash.size());
  std::ranges::transform(sum, hash, sum.begin(), [](char a, char b) { return static_cast<char>(a ^ b); });
}

std::vector<std::string> bodies_of(const pb::Event& event) {
  return without_empty({event.applied().manifest(), event.applied().inherited().settled().manifest(),
                        event.decided().findings().settled().manifest(), event.answer().reply().body()});
}

std::vector<std::string> bodies_of(const pb::ObjectState& object) {
  std::vector hashes = {object.manifest(), object.findings().settled().manifest(),
                        object.write().answer().reply().body()};
  for (const auto& reading : object.readings()) hashes.push_back(reading.reply().body());
  return without_empty(std::move(hashes));
}

}  // namespace kedge
