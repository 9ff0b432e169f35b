#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <expected>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "daemon/engine/call.h"
#include "daemon/engine/collections.h"
#include "daemon/engine/locks.h"
#include "daemon/engine/queue.h"
#include "daemon/engine/version.h"
#include "reconcilers/core/admit.h"
#include "reconcilers/core/decide.h"
#include "reconcilers/core/fold.h"
#include "store/vault.h"

namespace kedge {

// Hears what the engine does, for metrics and the log.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void folded(const pb::Event& /*event*/, const Folded& /*object*/) {}
  virtual void called(std::string_view /*host*/, std::string_view /*method*/, const pb::Reply& /*answer*/,
                      bool /*is_over_quota*/, std::int64_t /*took_ms*/) {}
  virtual void listed(const Kind& /*kind*/, const pb::Listed& /*page*/) {}
  // An object that had calls to make has come to rest. `status` is null if it is gone.
  virtual void reconciled(const Key& /*key*/, const pb::Status* /*status*/, std::int64_t /*took_ms*/) {}
};

using Decisions = std::unordered_map<std::string, Decision>;  // by key

// What the engine wants done.
struct Output {
  std::optional<Commit> commit;   // Store it, then call `synced`. There is one at a time.
  std::vector<Call> calls;        // Send each, then call `answer`.
  std::int64_t wake_ms = kNever;  // Poll again by then, and after telling the engine anything.
};

// Runs `decide` for each object when it is due, and takes the first step. It does no I/O and reads no clock.
class Engine {
 public:
  Engine(const Tables* stored, const Catalog& catalog, const Vault& vault, Budgets& budgets, Observer& observer);

  // Journals the start, and takes up every object where the last run left it. The error says what stands in the way.
  std::expected<void, std::string> start(pb::Settings settings, std::int64_t now_ms);

  // In place of `start`, for a plan: nothing is committed, and only the objects given to `rehearse` are decided, each
  // up to its first step that is not a read, and as if `kedge pause` held none.
  void start_rehearsal(pb::Settings settings);
  void rehearse(const std::string& key, std::int64_t now_ms);
  const Decisions& rehearsed() const { return *rehearsed_; }

  // Unless it is refused, it is in the state at once, and acknowledged once `synced_seq` reaches the head.
  Admission submit(Submission submission, std::int64_t now_ms);
  void resume(const std::string& key, const std::string& caller, std::int64_t now_ms);

  // From now on no write for its scope leaves the engine. It takes the place of a pause of the same scope.
  void pause(pb::Pause pause, std::int64_t now_ms);
  void unpause(const pb::Pause& scope, const std::string& caller, std::int64_t now_ms);
  // The keys of those whose writes for that scope have left, and have no answer yet.
  std::vector<std::string> unanswered_writes(const pb::Pause& scope) const;

  // Puts retention's rows, and the events that it drops, into the next commit.
  void tidy(const ChangedTables& changes, std::uint64_t drop_through_seq = 0);
  // Each event from now on is copied there, for as long as that exists.
  void copy_events_to(std::weak_ptr<std::vector<pb::Event>> copies) { copies_ = std::move(copies); }
  bool is_tidying() const { return has_tidied_ || is_committing_tidied_; }

  void answer(std::uint64_t call_id, CallResult result, std::int64_t now_ms);
  void synced();
  Output poll(std::int64_t now_ms);

  // From now on it decides nothing new, but still journals the answers that come.
  void stop() { stopping_ = true; }
  bool is_stopping() const { return stopping_; }
  // Whether no write is in flight and all is stored.
  bool is_drained() const;

  // Frees what it keeps only for speed.
  void shed() { state_.shed(); }

  World world() const { return {state_, catalog_, settings_}; }
  // The value behind a reference to the vault.
  std::optional<std::string> secret(const std::string& reference) const;
  std::uint64_t synced_seq() const { return synced_seq_; }
  // Not counting a resync, or a retry of what has failed for good.
  bool is_working_on(const std::string& key) const;
  bool is_idle() const { return targets_.empty() && !collections_.has_members(); }
  const Queue& queue() const { return queue_; }

 private:
  // What is kept in memory about an object that has something ahead of it.
  struct Target {
    std::int64_t timer_ms = kNever;
    std::int64_t working_since_ms = 0;
    bool is_due = false;
    bool is_pressing = false;  // It is due, and not just because its resync is.
    bool is_resting = false;   // Its timer is for a resync, or for what has failed for good.
    bool in_flight = false;
    bool is_routine = false;      // Nobody is waiting for what it is doing.
    bool wants_to_write = false;  // as of its last step
    bool reads_alone = false;     // No listing is to stand in for its next read.
    bool has_item = false;        // In a plan, a listing has done so.
    std::unique_ptr<Lane> paid;   // the lane of a write whose turn it gave up in order to read first
  };

  struct Flight {
    std::string key;  // or a collection's id
    const Kind* kind = nullptr;
    Lane lane;
    std::optional<Read> read;
    std::string space;
    std::string credentials;
    std::string host;
    std::string method;
    std::int64_t sent_ms = 0;

    std::int64_t took_ms(std::int64_t now_ms) const { return std::max<std::int64_t>(0, now_ms - sent_ms); }
  };

  void record(pb::Event event, std::int64_t now_ms);
  void record_answer(const std::string& key, const std::optional<Read>& read, pb::Reply reply, std::int64_t took_ms,
                     std::int64_t now_ms);
  void wake(const std::string& key);
  void wake_for_resync(const std::string& key);
  void step_some(std::deque<std::string>& keys, int most, std::int64_t now_ms);
  void wake_neighbours(const pb::Event& event, const Folded& object);

  void step(const std::string& key, const std::optional<Lane>& turn, bool is_continuing, std::int64_t now_ms);
  bool get_turn(const std::string& key, const std::optional<Lane>& lane, const Step& step,
                const std::optional<Lane>& turn, bool is_continuing, std::int64_t now_ms);
  void launch(const Object& object, const Lane& lane, const Decision& decision, std::int64_t now_ms);
  void send_read(Flight flight, const Read& read, std::int64_t now_ms);
  pb::Reply hear(State& state, const Flight& flight, CallResult result, std::int64_t now_ms);
  // `write` is null for a read.
  Lane lane_of(const Kind& kind, std::string_view url, std::string_view project, const pb::Intent* write) const;
  void release_lock(const std::string& key);
  void come_to_rest(const Object& object, Decision decision, std::int64_t now_ms);
  bool has_due() const { return !due_.empty() || !resyncs_due_.empty(); }
  void take_timers(std::int64_t now_ms);
  void set_timer(const std::string& key, std::int64_t time_ms);
  void forget(const std::string& key);
  void send_synced_writes(std::int64_t now_ms);
  bool is_committing() const { return committing_seq_ != synced_seq_ || is_committing_tidied_; }

  bool is_made_for(const pb::Pause& scope, const std::string& writer) const;
  void take_up_pauses();
  void end_timed_pauses(std::int64_t now_ms);

  // Changes the steps of an object whose next read a listing will stand in for, or has asked for.
  void leave_to_listing(const Object& object, Decision& decision, std::int64_t now_ms);
  bool doubts_item(const std::string& key, const Decision& decision, std::int64_t now_ms);
  void advance_listings(std::int64_t now_ms);
  void follow(Collections::Work work, std::int64_t took_ms, std::int64_t now_ms);
  void send_page(const std::string& id, std::int64_t now_ms);
  void take_page(const Flight& flight, CallResult result, std::int64_t now_ms);

  State state_;
  const Catalog& catalog_;
  const Vault& vault_;
  Observer& observer_;
  Budgets& budgets_;
  pb::Settings settings_;
  Queue queue_;
  Locks locks_;
  Collections collections_;

  std::unordered_map<std::string, Target> targets_;
  std::deque<std::string> due_;
  std::deque<std::string> resyncs_due_;  // A key may be in both, and then counts in the first to come to it.
  std::set<std::pair<std::int64_t, std::string>> timers_;
  std::int64_t pause_ends_ms_ = kNever;

  std::map<std::uint64_t, Flight> flights_;
  std::uint64_t last_call_id_ = 0;
  std::vector<Call> calls_;
  std::deque<std::pair<std::uint64_t, std::uint64_t>> unsynced_writes_;  // each intent's seq, and its call's id

  Commit pending_;
  std::uint64_t committing_seq_ = 0;
  std::uint64_t synced_seq_ = 0;
  std::weak_ptr<std::vector<pb::Event>> copies_;
  bool has_tidied_ = false;
  bool is_committing_tidied_ = false;
  bool stopping_ = false;
  std::optional<Decisions> rehearsed_;
};

}  // namespace kedge
