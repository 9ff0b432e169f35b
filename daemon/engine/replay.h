#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/engine/checkpoint.h"
#include "reconcilers/core/object.h"

namespace kedge {

// A place where the journal holds something other than what this program works out.
struct Disagreement {
  std::uint64_t seq = 0;
  std::string key;
  std::string version;  // that wrote the journal there
  std::string what;
};

// The built-in kinds, and those of the user's at that start which this version takes.
Catalog catalog_of(const pb::Started& started);

// Folds a journal's events onto its checkpoint, and can make each of its decisions again.
class Replay {
 public:
  static constexpr std::size_t kMostListed = 20;

  // Of `stored`, only the checkpoint and the bodies are used until `finish`. With `subjects`, the events are a part of
  // the journal, and only those objects' decisions are made again.
  Replay(const Tables& stored, bool verify, std::set<std::string> subjects = {},
         std::size_t most_parsed = State::kUsualParsed);

  // Returns whether all is well so far.
  bool add(const pb::Event& event);
  // Call it after the last event that is added. With `is_whole` that was the journal's last, and the stored state, if
  // there is one, must be what the events led to.
  void finish(bool is_whole, bool has_stored_state = true);

  World world() const { return {state_, catalog_, started_.settings()}; }
  std::uint64_t events() const { return events_; }
  std::uint64_t decisions() const { return decisions_; }
  // The first one in what this version wrote, or in the journal's own consistency.
  const std::optional<Disagreement>& failure() const { return failure_; }
  // Where this version would have decided otherwise than another did.
  const std::vector<Disagreement>& others() const { return others_; }
  std::uint64_t other_count() const { return other_count_; }

  // If set, it gets each decision that is made again, and none is held against the journal's.
  std::function<void(const pb::Event& event, const pb::Decided& again)> on_decision;

 private:
  void start(const pb::Started& started);
  void check(const pb::Event& event, const pb::Decided& journaled);
  void compare(pb::Table table, const Tables& one, const Tables& other);

  const Tables& stored_;
  bool verify_;
  std::set<std::string> subjects_;
  CheckpointTables checkpoint_;
  State state_;
  Catalog catalog_;
  pb::Started started_;
  bool is_own_ = false;
  std::optional<pb::Event> last_answer_;  // whose decision has yet to be seen

  std::uint64_t events_ = 0;
  std::uint64_t decisions_ = 0;
  std::optional<Disagreement> failure_;
  std::vector<Disagreement> others_;
  std::uint64_t other_count_ = 0;
};

}  // namespace kedge
