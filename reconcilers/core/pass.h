#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/core/decide.h"
#include "reconcilers/core/doubt.h"
#include "reconcilers/core/family.h"

namespace kedge {

// One decision in the making. It holds what creating, updating and deleting have in common: which reads to trust, when
// to try again, and when to stop. A method that returns bool returns whether it has ended the decision with a step.
class Pass {
 public:
  // What a target that has no manifest takes from the objects that it serves.
  struct Lent {
    const Family* family;
    std::optional<Policy> policy;
    std::uint64_t asked_seq;
  };

  Pass(const World& in, const Object& of, std::int64_t at_ms, const Lent& lent = {});

  const World& world;
  const Object& object;
  const Kind& kind;
  const Policy policy;
  const Outcome last;  // of the last write
  const std::int64_t now_ms;
  ProjectNumbers numbers;
  Decision decision;
  const Family& family;
  Context context;

  pb::Findings& findings() { return decision.findings; }
  const pb::Intent& last_intent() const { return object.state.write().intent(); }

  // With what the kind's code has noted.
  Decision finish();

  // Waits while the last write's operation runs.
  bool follow_write();
  // Waits out a failed write's back-off.
  bool back_off();
  // Ends the decision unless the reads show, beyond doubt, that the resource is present or absent.
  bool look(Search search);
  bool look_up_numbers();
  const Sighting& sighting() const { return sighting_; }
  // Whether the read may be from before the last write.
  bool may_be_behind() const;
  const std::optional<Doubt>& doubt() const { return doubt_; }
  // Reads again, until the writes that got no answer have reached the API. With `to_end`, until they can have no more
  // effect.
  bool outwait_doubt(bool to_end = false);

  // Whether to send this would be to repeat a failure or a write that has no effect.
  bool is_futile(pb::Intent intent) const;
  // Sends the first after a fresh read, unless it has been going round in circles.
  void write(std::vector<pb::Intent> intents);
  // The same, once the obstacle is gone.
  void write_after(const Obstacle& obstacle, std::vector<pb::Intent> intents);
  // Writes nothing. It reads again in time, if it has read at all.
  void block(const Obstacle& obstacle);
  void rest();
  // Rests for a while that grows with the time since the last change.
  void watch();
  void then(Step step) { decision.steps.push_back(std::move(step)); }

  void report(std::string_view reason, std::string message, bool lasting = false);

 private:
  static constexpr std::int64_t kFirstLookMs = 100;
  static constexpr std::int64_t kLongestWatchMs = 30'000;
  static constexpr std::uint32_t kMostRepeats = 3;

  void take_in_write();
  bool read_if_needed(const Sighting& sighting);
  bool doubts_read();
  void weigh_doubt();
  bool shows_last_write() const;
  bool would_let_go() const;
  void read_at(std::int64_t time_ms, Read read);
  void then_write(std::vector<pb::Intent> intents);
  void count_tries(pb::Intent& intent) const;
  void report_failure(std::string_view call, const std::string& message, bool lasting);
  bool is_own_write() const { return object.state.write().seq() > context.asked_seq; }
  bool is_fresh_for(const pb::Intent& intent) const;
  bool goes_round(const pb::Intent& intent) const;
  std::string seed(std::uint64_t seq) const { return object.state.uid() + std::to_string(seq); }

  std::uint64_t changed_seq_ = 0;  // the last change to what its writes are made of
  std::uint64_t fresh_seq_ = 0;    // Older reads do not count.
  std::int64_t parents_ready_ms_ = 0;
  Sighting sighting_;
  std::optional<Doubt> doubt_;
};

}  // namespace kedge
