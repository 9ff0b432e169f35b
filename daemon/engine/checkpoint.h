#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reconcilers/core/state.h"
#include "store/journal.h"

// Where retention has dropped events, the checkpoint is the state that they led to.
namespace kedge {

// Visits the stored events, oldest first, from that number on.
using EventSource = std::function<void(const Journal::VisitEvent& visit, std::uint64_t first_seq)>;

// Its `seq` is 0 while no event has been dropped.
pb::Checkpoint checkpoint_of(const Tables& stored);

// The state that the first stored event follows, with all the bodies.
class CheckpointTables : public Tables {
 public:
  explicit CheckpointTables(const Tables& stored) : stored_(stored) {}
  std::optional<std::string> get(pb::Table table, std::string_view key) const override;
  void scan(pb::Table table, std::string_view prefix, const Visit& visit) const override;

 private:
  const Tables& stored_;
};

// A row's key in the CHECKPOINT table.
std::string checkpoint_key(pb::Table table, std::string_view key);
// Takes a row of that table into the checkpoint's digest, or out of it again.
void toggle_row(std::string& sum, std::string_view key, std::string_view value);

// The hashes of the bodies that each names.
std::vector<std::string> bodies_of(const pb::Event& event);
std::vector<std::string> bodies_of(const pb::ObjectState& object);

}  // namespace kedge
