#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "daemon/engine/checkpoint.h"
#include "daemon/engine/engine.h"

namespace kedge {

// Keeps the journal within its bounds. In each round it folds the oldest events into the checkpoint, and then erases
// the bodies that no stored event needs, and the secrets that no object refers to.
//
// It does no I/O: what it changes goes into the engine's next commit, so it may be cut short at any point.
class Retention {
 public:
  // 0 means no bound.
  struct Bounds {
    std::int64_t age_ms = 0;
    std::uint64_t bytes = 0;
  };

  Retention(Engine& engine, EventSource events) : engine_(engine), events_(std::move(events)) {}

  // `bytes` is what the journal takes now. `slice` is how many events or rows one step handles.
  void begin(const Bounds& bounds, std::uint64_t bytes, std::int64_t now_ms, std::size_t slice = 1'000);
  bool is_at_work() const { return phase_ != Phase::kDone; }
  // Does one slice, unless it must wait for a commit. No plan may be under way, since that holds rows that no event
  // names.
  void step();

  bool has_erased() const { return has_erased_; }
  // Why this round kept events that are out of bounds, or "".
  const std::string& fault() const { return fault_; }

 private:
  enum class Phase { kTrim, kMarkCheckpoint, kMarkObjects, kSweep, kDone };

  // Old history that cannot be read ends the round, and need not stop the daemon.
  void unless_damaged(const std::function<void()>& work);
  void end();
  void trim();
  void begin_marking();
  void mark_objects();
  // Returns whether it has seen every event.
  bool mark_events();
  void mark(const pb::Event& event);
  void mark_secrets(std::string text, const std::vector<std::string>& bodies);
  void sweep();

  const State& state() const { return engine_.world().state; }

  Engine& engine_;
  EventSource events_;
  Phase phase_ = Phase::kDone;
  std::size_t slice_ = 0;
  std::int64_t drop_before_ms_ = 0;
  std::uint64_t drop_through_seq_ = 0;
  bool has_trimmed_ = false;
  bool has_erased_ = false;
  std::string fault_;

  std::vector<std::string> unmarked_;  // keys of objects
  std::uint64_t marked_seq_ = 0;
  std::uint64_t marking_began_seq_ = 0;
  // The events after `copied_seq_` are taken from the engine, since a busy one always has some that are not stored.
  std::uint64_t copied_seq_ = 0;
  std::shared_ptr<std::vector<pb::Event>> copies_;
  std::unordered_set<std::size_t> needed_;  // Of two keys with one hash, both stay.
  int next_prefix_ = 0;
};

}  // namespace kedge
