// The part of a pass that asks for reads, and judges which of them to believe.
#include <algorithm>

#include "reconcilers/core/pass.h"
#include "reconcilers/core/witness.h"
#include "reconcilers/schema/path.h"

namespace kedge {
namespace {

using Result = Outcome::Result;
using Seen = Sighting::Result;

// If the read that was to end a doubt comes later than this, the clock may have jumped and no time have passed. The
// doubt then begins again, but not for ever.
constexpr std::int64_t kOverdueMs = 1'000;
constexpr std::int64_t kMostRenewals = 3;
constexpr std::string_view kRenewedNote = "doubtedSince";

bool names(const json::object& desired, const Path& path) {
  const auto* value = desired.if_contains(path.front().key);
  for (const auto& step : std::span(path).subspan(1)) {
    const auto& items = array_of(value);
    const auto* item =
        std::ranges::find(items, step.item, [&](const json::value& one) { return text_in(&one, step.key); });
    value = !step.item ? member(value, step.key) : item == items.end() ? nullptr : item;
  }
  return value != nullptr;
}

// Whether the last write sets something that a later manifest has dropped. Another writer's change can make a stale
// read seem to show that write, and to believe it would be to forget that there is something to clear.
bool is_taken_back(const Context& context) {
  const auto& state = context.object.state;
  if (context.desired.empty() || context.policy.keep_on_remove || state.applied_seq() < state.write().seq())
    return false;
  return std::ranges::any_of(context.last_intent().changes(), [&](const pb::Change& change) {
    const auto shields = [&](const std::string& ignored) { return covers(ignored, change.path()); };
    if (std::ranges::any_of(context.policy.ignored, shields)) return false;
    const auto paths = change.to() == "null" ? std::nullopt : parse_paths(change.path());
    return paths && !paths->empty() && !names(context.desired, paths->front());
  });
}

}  // namespace

bool Pass::read_if_needed(const Sighting& sighting) {
  if (sighting.result == Seen::kUnread) {
    auto read = sighting.next;
    read.routine = is_own_write() && last.result == Result::kFailed && findings().status().lasting();
    then(std::move(read));
  }
  if (sighting.result != Seen::kUnknown) return sighting.result == Seen::kUnread;
  // It may have failed only because something that it refers to was not ready yet.
  if (sighting.began_ms < parents_ready_ms_) {
    then(sighting.first);
    return true;
  }
  const auto& fault = sighting.fault;
  const bool lasting = fault.is_lasting(sighting.failures);
  decision.blocked = true;
  if (sighting.obstacle) {
    report(sighting.obstacle->reason, sighting.obstacle->message, sighting.obstacle->lasting);
    watch();
    return true;
  }
  if (fault.sort != Fault::Sort::kToken || lasting) report_failure("reading the resource: ", fault.message, lasting);
  // What keeps failing must not hold up what people ask for.
  auto read = sighting.first;
  read.routine = lasting || sighting.failures >= kMostRepeats;
  read_at(sighting.ended_ms + fault.backoff_ms(sighting.failures, seed(sighting.seq)), std::move(read));
  return true;
}

bool Pass::look_up_numbers() {
  return numbers.wanted() && read_if_needed(look_up(world.state, object, *numbers.wanted(), context.asked_seq));
}

bool Pass::look(Search search) {
  search.after_seq = fresh_seq_;
  sighting_ = sight(family, context, search);
  if (look_up_numbers() || read_if_needed(sighting_) || doubts_read()) return true;
  if (doubt_) weigh_doubt();
  return false;
}

void Pass::weigh_doubt() {
  const auto& intent = last_intent();
  doubt_->creates &= sighting_.result != Seen::kPresent;
  const bool can_show = (intent.purpose() != pb::Intent::UPDATE || !intent.witness_fields().empty()) &&
                        (sighting_.began_ms >= doubt_->arrived_ms(kind) || !is_taken_back(context));
  const bool is_shown = doubt_->first_seq == object.state.write().seq() && can_show && shows_last_write();
  if (doubt_->renewals < kMostRenewals && sighting_.began_ms > doubt_->ended_ms(kind) + kOverdueMs) {
    ++doubt_->renewals;
    doubt_->time_ms = sighting_.began_ms;
  }
  if (!is_shown && sighting_.began_ms < doubt_->ended_ms(kind)) return;
  doubt_.reset();
  if (last.result == Result::kUnknown) findings().set_shown_write(intent.number());
}

bool Pass::outwait_doubt(bool to_end) {
  if (!doubt_) return false;
  const auto until_ms = to_end ? doubt_->ended_ms(kind) : doubt_->arrived_ms(kind);
  if (sighting_.began_ms >= until_ms) return false;
  read_at(std::min(until_ms, sighting_.ended_ms + kLongestWatchMs), sighting_.first);
  return true;
}

bool Pass::shows_last_write() const {
  const auto& intent = last_intent();
  const bool is_present = sighting_.result == Seen::kPresent;
  switch (intent.purpose()) {
    case pb::Intent::CREATE:
      return is_present;
    case pb::Intent::DELETE:
      return !is_present;
    case pb::Intent::MOVE:
      return is_present && sighting_.identity.name == intent.destination();
    default:
      return is_present &&
             (intent.witness_fields().empty() || witness_of(kind, intent, sighting_.resource) != intent.witness());
  }
}

bool Pass::may_be_behind() const {
  return last.result == Result::kLanded && sighting_.began_ms < last.time_ms + stale_read_ms(kind) &&
         (!shows_last_write() || is_taken_back(context));
}

// Whether to believe this read would be to drop the object or an obligation, which no later read could put right.
bool Pass::would_let_go() const {
  const bool is_lost = decision.findings.present() && sighting_.result == Seen::kAbsent;
  return context.obligations.empty() ? is_lost && is_deleting(object.state) : is_lost || may_be_behind();
}

// A read just after a write may show the state before it, even if an earlier read has shown the write.
bool Pass::doubts_read() {
  const auto& intent = last_intent();
  auto renewals = array_of(find(context.notes, kRenewedNote));
  context.notes.erase(kRenewedNote);
  const bool was_shown = findings().shown_write() >= intent.number();
  if (last.result == Result::kNone || (was_shown && !would_let_go())) return false;
  auto since_ms = last.time_ms;
  if (!renewals.empty() && renewals.back().as_int64() < since_ms) renewals.clear();
  if (!renewals.empty()) since_ms = renewals.back().as_int64();
  const bool is_create = intent.purpose() == pb::Intent::CREATE;
  const bool met_it = is_create && last.result == Result::kFailed && last.fault.sort == Fault::Sort::kExists;
  // To drop an object whose create may yet land would leave the resource behind.
  const bool might_orphan = is_create && is_deleting(object.state) && findings().create_sent();
  const bool must_know = was_shown || last.result == Result::kLanded || met_it || might_orphan ||
                         (last.result == Result::kUnknown && !intent.repeatable());
  if (std::ssize(renewals) < kMostRenewals && sighting_.began_ms > since_ms + stale_read_ms(kind) + kOverdueMs) {
    since_ms = sighting_.began_ms;
    renewals.emplace_back(since_ms);
  }
  const auto trusted_ms = since_ms + stale_read_ms(kind);
  const bool is_shown = shows_last_write();
  if (must_know && !is_shown && sighting_.began_ms < trusted_ms) {
    if (!renewals.empty()) context.notes[kRenewedNote] = std::move(renewals);
    const auto pause_ms = std::max(kFirstLookMs, (sighting_.ended_ms - since_ms) / 2);
    read_at(std::min(sighting_.ended_ms + pause_ms, trusted_ms), sighting_.first);
    return true;
  }
  if (was_shown || (!must_know && !is_shown)) return false;
  findings().set_shown_write(intent.number());
  if (is_create && last.result == Result::kLanded) findings().set_recreate_spent(policy.recreate);
  return false;
}

}  // namespace kedge
