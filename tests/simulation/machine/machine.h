#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/engine/engine.h"
#include "daemon/engine/retention.h"
#include "daemon/shell/clock.h"
#include "ops/sandbox/cloud.h"
#include "tests/simulation/machine/postgres_stand_in.h"

namespace kedge {

// The real engine, joined to the sandbox, a fake clock and a fake disk. It stands where the daemon's shell does.
// A subclass is the network, and says how long syncs take and when kedge dies.
class Machine {
 public:
  static constexpr std::int64_t kEpochMs = 1'900'000'000'000;
  static constexpr std::string_view kSyncedIntent = "no write without a synced intent";
  static constexpr std::string_view kReplayAgrees = "replay --verify agrees";
  static constexpr std::string_view kKeepsRunning = "the engine never spins or throws";

  // A point at which kedge can die.
  struct Moment {
    enum class Step { kAppend, kSync, kSend, kAnswer };
    Step step = Step::kAppend;
    bool is_after = false;
    bool is_of_write = false;  // For a commit: it holds an intent, a write's answer, or what a person asked for.
    std::string_view subject;  // the call's URL, or the key of an event in the commit
  };

  struct Crash {
    std::int64_t down_ms = 0;
    bool keeps_unsynced = false;  // A commit that was appended reaches the disk all the same.
  };

  Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  virtual ~Machine() = default;

  // Adds or replaces a kind, in kedge and in the sandbox. It counts from the next start.
  void define(const pb::Kind& kind);
  // Drops all that is not synced, as a power cut would. The error is why the new start was refused.
  std::expected<void, std::string> restart();

  void run(std::int64_t span_ms);
  // Stops as soon as it holds, before the engine is polled again.
  void run_until(const std::function<bool()>& is_done);

  // Begins a round of retention, whose steps come between kedge's other work. Each event counts as one byte.
  void retain(const Retention::Bounds& bounds, std::size_t slice);
  bool is_retaining() const { return retention_ && retention_->is_at_work(); }

  json::array history(const Key& key) const;
  // What `replay --verify` finds wrong with the journal, or "".
  std::string verify() const;

  // While kedge is down, it is the one that is yet to start.
  Engine& engine() { return *engine_; }
  bool is_up() const { return is_up_; }
  std::uint64_t crashes() const { return crashes_; }
  const Catalog& catalog() const { return catalog_; }
  const Vault& vault() const { return vault_; }
  const State& disk() const { return disk_; }
  // All that were ever stored, and those that still are.
  const std::vector<pb::Event>& events() const { return events_; }
  void stored_events(const Journal::VisitEvent& visit, std::uint64_t first_seq = 0) const;

  // The true time, which is the cloud's.
  std::int64_t now_ms() const { return now_ms_; }
  // The time that kedge goes by.
  std::int64_t clock_ms() { return clock_.at(now_ms_, now_ms_ + skew_ms); }

  pb::Settings settings;
  Budgets::Options budget_options{.enabled = false};
  std::int64_t skew_ms = 0;  // by which the system's clock is ahead
  sandbox::Cloud cloud;
  PostgresStandIn postgres;
  // Asked before each start, since what an observer has counted dies with kedge.
  std::function<Observer&()> observer = [this]() -> Observer& { return nobody_; };

 protected:
  // Hands kedge the result after that long, unless it has died since the call left.
  using Respond = std::function<void(std::int64_t delay_ms, CallResult result)>;

  virtual void carry(const HttpRequest& request, Respond respond) = 0;
  // What is not for Google.
  virtual void carry_outside(const CallRequest& request, Respond respond) = 0;
  virtual std::optional<Crash> crash_at(const Moment& moment) = 0;
  virtual std::int64_t sync_ms(const Moment& /*of_commit*/) { return 0; }
  virtual void violate(std::string_view invariant, std::string what) = 0;
  virtual void storing(const pb::Event& /*event*/) {}
  virtual void started() {}

  // It happens whether or not kedge dies meanwhile.
  void after(std::int64_t delay_ms, std::function<void()> happen);
  void pass(std::int64_t span_ms) { now_ms_ += span_ms; }
  Budgets& budgets() { return *budgets_; }
  bool has_unsynced() const { return unsynced_.has_value(); }

 private:
  void advance(std::int64_t end_ms, const std::function<bool()>& is_done);
  std::int64_t poll();
  void send(const Call& call);
  void commit(Commit commit);
  void store();
  void unless_crashed(std::int64_t delay_ms, std::function<void()> happen);
  bool survives(Moment moment, Moment::Step step, bool is_after);
  std::expected<void, std::string> crash();
  std::expected<void, std::string> start();

  std::int64_t now_ms_ = kEpochMs;
  std::multimap<std::int64_t, std::function<void()>> agenda_;
  Observer nobody_;
  Vault vault_ = Vault::ephemeral();
  std::map<std::string, pb::Kind> kinds_;
  State disk_;
  std::vector<pb::Event> events_;
  std::uint64_t dropped_seq_ = 0;
  std::uint64_t crashes_ = 0;

  // What a crash ends.
  bool is_up_ = false;
  Clock clock_;
  Catalog catalog_;
  std::unique_ptr<Budgets> budgets_;
  std::unique_ptr<Engine> engine_;
  std::optional<Retention> retention_;
  std::optional<Commit> unsynced_;
  std::vector<CallRequest> unsent_;  // what each synced intent allows, once
};

bool is_write(const HttpRequest& request);
bool is_write(const CallRequest& request);
// Its URL, or the host of its server.
const std::string& subject_of(const CallRequest& request);

// Such as "after sync".
std::string name_of(Machine::Moment::Step step, bool is_after);

}  // namespace kedge
