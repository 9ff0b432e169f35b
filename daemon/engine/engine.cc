#include "daemon/engine/engine.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/engine/wire.h"
#include "reconcilers/core/outcome.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/reasons.h"
#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

// Bounds how long one poll keeps the thread from answers and clients.
constexpr int kStepsPerPoll = 256;
// A change takes about ten polls to become a write, and resyncs add to each only so many decisions and turns.
constexpr int kResyncsPerPoll = 2;
// A plan tries a failed read again only while the back-off is this short.
constexpr std::int64_t kLongestRehearsalWaitMs = 1'000;

std::string called_url(const Step& step) {
  if (const auto* read = std::get_if<Read>(&step)) return read->url;
  const auto* intent = std::get_if<pb::Intent>(&step);
  return intent ? url_of(*intent) : std::string();
}

bool same(const google::protobuf::MessageLite& a, const google::protobuf::MessageLite& b) {
  return a.ByteSizeLong() == b.ByteSizeLong() && a.SerializeAsString() == b.SerializeAsString();
}

pb::Reply failure(pb::Reply::Failure how, std::string message) {
  pb::Reply answer;
  answer.set_failure(how);
  answer.set_message(std::move(message));
  return answer;
}

bool is_at_rest(const pb::ObjectState& object) {
  const auto& status = object.findings().status();
  return status.ready() && status.generation() == object.generation() && !is_deleting(object);
}

}  // namespace

Engine::Engine(const Tables* stored, const Catalog& catalog, const Vault& vault, Budgets& budgets, Observer& observer)
    : state_(stored),
      catalog_(catalog),
      vault_(vault),
      observer_(observer),
      budgets_(budgets),
      queue_(budgets),
      collections_(budgets.options().least_listed) {
  committing_seq_ = synced_seq_ = state_.head().seq();
}

std::expected<void, std::string> Engine::start(pb::Settings settings, std::int64_t now_ms) {
  settings_ = std::move(settings);
  state_.keep_recent_rows();
  const auto last_settings = state_.started().settings();
  if (auto faults = check_start({state_, catalog_, last_settings}, world()); !faults.empty()) {
    faults.resize(std::min(faults.size(), limits::kProblemsShown));
    return std::unexpected(
        fmt::format("the data directory does not fit this configuration:\n  {}", fmt::join(faults, "\n  ")));
  }
  if (state_.head().seq() != 0) budgets_.start_empty(now_ms);
  pb::Event event;
  auto& started = *event.mutable_started() = this_version();
  *started.mutable_settings() = settings_;
  started.mutable_user_kinds()->Assign(catalog_.user_kinds().begin(), catalog_.user_kinds().end());
  record(std::move(event), now_ms);
  take_up_pauses();

  std::vector<std::string> open;
  state_.objects("", [&](const pb::ObjectState& object) {
    if (has_open_intent(object)) return open.push_back(object.key());
    is_at_rest(object) ? wake_for_resync(object.key()) : wake(object.key());
  });
  for (const auto& key : open) {
    record_answer(key, std::nullopt, failure(pb::Reply::LOST, "kedge stopped before the answer came"), 0, now_ms);
    step(key, std::nullopt, true, now_ms);
  }
  return {};
}

void Engine::start_rehearsal(pb::Settings settings) {
  settings_ = std::move(settings);
  rehearsed_.emplace();
  put_pauses(state_, {});
}

void Engine::rehearse(const std::string& key, std::int64_t now_ms) {
  const auto object = rehearsed_->contains(key) ? nullptr : state_.object(key);
  if (!object) return;
  rehearsed_->try_emplace(key);
  pb::Event event;
  event.set_key(key);
  // The daemon may be in the middle of a write. A plan starts from what the cloud shows now.
  // What an update may have left owing still counts, such as the start of a VM that it stopped.
  if (object->has_write()) {
    const auto& intent = object->write().intent();
    const bool may_owe = !intent.obliges().empty() && intent.purpose() != pb::Intent::CREATE &&
                         outcome_of(state_, load_object(world(), object)).result != Outcome::Result::kFailed;
    record_answer(key, std::nullopt, failure(may_owe ? pb::Reply::LOST : pb::Reply::NOT_SENT, ""), 0, now_ms);
  }
  // A held grant's write is its target's to work out, which that does only once it is allowed.
  const auto& findings = object->findings();
  const bool is_held = !findings.target().empty() && findings.status().reason() == reason::kUpgradeHeld;
  is_held ? event.mutable_resumed() : event.mutable_sync_asked();
  record(std::move(event), now_ms);
}

Admission Engine::submit(Submission submission, std::int64_t now_ms) {
  std::vector<std::string> secrets;
  const auto seal = [&](std::optional<std::string_view> value) {
    return vault_.reference(secrets.emplace_back(value ? *value : Vault::make_password()));
  };
  auto admission = admit(world(), std::move(submission), seal, now_ms);
  if (admission.is_refused()) return admission;
  for (const auto& secret : secrets) keep_secret(state_, vault_, secret);
  state_.put_bodies(std::exchange(admission.bodies, {}));
  while (!admission.events.empty()) record(admission.events.take_first(), now_ms);
  return admission;
}

void Engine::resume(const std::string& key, const std::string& caller, std::int64_t now_ms) {
  pb::Event event;
  event.set_key(key);
  event.mutable_resumed()->set_caller(caller);
  record(std::move(event), now_ms);
}

void Engine::record(pb::Event event, std::int64_t now_ms) {
  stamp(event, state_, now_ms);
  const auto object = fold_and_tell(state_, event);
  observer_.folded(event, object);
  if (const auto copies = copies_.lock()) copies->push_back(event);
  if (!event.key().empty() && !event.has_answer() && !event.has_decided()) wake(event.key());
  wake_neighbours(event, object);
  if (!rehearsed_) pending_.events.add(event);
}

void Engine::wake_neighbours(const pb::Event& event, const Folded& object) {
  const auto& [before, after] = object;
  if (!before && !after) return;
  const bool wishes_anew = !before || !after || before->findings().notes() != after->findings().notes();
  const bool is_news = wishes_anew || before->manifest() != after->manifest() ||
                       !same(before->findings().status(), after->findings().status());
  for (const auto& side : {&before, &after}) {
    if (*side && wishes_anew && !(*side)->findings().target().empty()) wake((*side)->findings().target());
  }
  // Nothing that waits for an object can go on before that one has begun its first write.
  const bool only_begins = event.decided().has_intent() && before && before->findings().status().reason().empty();
  if (is_news && !only_begins) {
    for (const auto& key : referrers_of(state_, after ? *after : *before)) wake(key);
  }
  if (!after) {
    for (const auto& key : referred_to_by(state_, *before)) wake(key);
  }
}

void Engine::wake(const std::string& key) {
  if (rehearsed_ && !rehearsed_->contains(key)) return;
  auto& target = targets_[key];
  target.is_due = true;
  if (!std::exchange(target.is_pressing, true)) due_.push_back(key);
}

void Engine::wake_for_resync(const std::string& key) {
  if (!std::exchange(targets_[key].is_due, true)) resyncs_due_.push_back(key);
}

void Engine::step_some(std::deque<std::string>& keys, int most, std::int64_t now_ms) {
  while (most > 0 && !keys.empty()) {
    const auto key = std::move(keys.front());
    keys.pop_front();
    const auto found = targets_.find(key);
    if (found == targets_.end() || !found->second.is_due) continue;
    --most;
    auto& target = found->second;
    target.is_due = target.is_pressing = target.is_routine = false;
    if (!target.in_flight) step(key, std::nullopt, false, now_ms);
  }
}

void Engine::record_answer(const std::string& key, const std::optional<Read>& read, pb::Reply reply,
                           std::int64_t took_ms, std::int64_t now_ms) {
  auto current = state_.object(key);
  const auto& object = or_empty(current);
  pb::Event event;
  event.set_key(key);
  auto& answer = *event.mutable_answer();
  answer.set_took_ms(took_ms);
  if (read) {
    answer.set_slot(read->slot);
    reply.set_url(read->url);
  } else {
    answer.set_intent(object.write().intent().number());
  }
  const auto* last = read ? reading_in(object, read->slot) : nullptr;
  if (!last || !same(last->reply(), reply)) *answer.mutable_reply() = std::move(reply);
  current.reset();  // or the object would be copied before it is changed
  record(std::move(event), now_ms);
}

void Engine::step(const std::string& key, const std::optional<Lane>& turn, bool is_continuing, std::int64_t now_ms) {
  now_ms = std::max(now_ms, state_.head().time_ms());
  set_timer(key, kNever);
  const auto object = load_object(world(), key);
  auto decision = object ? decide(world(), *object, now_ms) : Decision{.steps = {Wait{}}};
  if (doubts_item(key, decision, now_ms)) return step(key, turn, is_continuing, now_ms);
  object ? leave_to_listing(*object, decision, now_ms) : collections_.leave(key);
  const auto& first = decision.steps.front();
  const auto* intent = std::get_if<pb::Intent>(&first);
  const auto url = called_url(first);
  const bool calls = !url.empty() && !(intent && rehearsed_);

  // After a restart, an operation that still runs takes its lock again.
  if (decision.is_writing) locks_.take(object->state.write().intent().lock(), key);
  std::optional<Lane> lane;
  if (calls && (!intent || locks_.take(intent->lock(), key)))
    lane = lane_of(*object->kind, url, decision.project, intent);
  const bool goes = get_turn(key, lane, first, turn, is_continuing, now_ms);
  if (!calls && !decision.is_writing) release_lock(key);
  if (!object) return forget(key);

  pb::Event event;
  event.set_key(key);
  if (!same(decision.findings, object->state.findings()))
    *event.mutable_decided()->mutable_findings() = decision.findings;
  if (intent && goes) *event.mutable_decided()->mutable_intent() = *intent;
  if (const auto* remove = std::get_if<Remove>(&first); remove && !rehearsed_)
    event.mutable_decided()->set_removal(remove->outcome);
  if (event.has_decided()) record(std::move(event), now_ms);
  if (rehearsed_ && !decision.findings.target().empty()) rehearse(decision.findings.target(), now_ms);

  if (!calls) return come_to_rest(*object, std::move(decision), now_ms);
  auto& target = targets_[key];
  if (target.working_since_ms == 0) target.working_since_ms = now_ms;
  const auto* read = std::get_if<Read>(&first);
  target.is_routine = read && (read->routine || (is_continuing && target.is_routine));
  if (goes) launch(*object, *lane, decision, now_ms);
}

void Engine::release_lock(const std::string& key) {
  if (const auto next = locks_.leave(key)) wake(*next);
}

// `turn` is one that the key stood in line for. The decision may have changed since it joined.
bool Engine::get_turn(const std::string& key, const std::optional<Lane>& lane, const Step& step,
                      const std::optional<Lane>& turn, bool is_continuing, std::int64_t now_ms) {
  auto& target = targets_[key];
  const auto* read = std::get_if<Read>(&step);
  const bool came_to_write = std::exchange(target.wants_to_write, !read);
  if (turn && turn == lane) return true;
  if (turn) queue_.finish(*turn);
  auto kept = turn;
  if (const auto paid = std::move(target.paid)) {
    budgets_.release(*paid, now_ms);
    if (turn) budgets_.refund(*turn);
    kept = *paid;
  } else if (turn && !came_to_write) {
    budgets_.refund(*std::exchange(kept, std::nullopt));
  }
  const bool calls = lane && !stopping_;
  if (calls && kept == lane) {
    queue_.withdraw(key);
    queue_.resume(*lane);
    return true;
  }
  // A write that waited so long that it must read again keeps what it paid, or it might never get through.
  if (kept && calls && read) {
    budgets_.hold(*kept, now_ms);
    target.paid = std::make_unique<Lane>(*kept);
  } else if (kept) {
    budgets_.refund(*kept);
  }
  if (!calls) {
    queue_.withdraw(key);
    return false;
  }
  const auto urgency = is_continuing || turn   ? Urgency::kContinuing
                       : read && read->routine ? Urgency::kRoutine
                                               : Urgency::kAsked;
  return queue_.request(key, *lane, urgency, now_ms);
}

void Engine::come_to_rest(const Object& object, Decision decision, std::int64_t now_ms) {
  const auto& key = object.state.key();
  const auto* wait = std::get_if<Wait>(&decision.steps.front());
  auto until_ms = wait ? wait->until_ms : kNever;
  const bool reads_next = decision.steps.size() > 1 && std::holds_alternative<Read>(decision.steps[1]);
  const auto& status = decision.findings.status();
  auto& target = targets_[key];
  // Waiting for an operation, or for a read to catch up, is a part of the work.
  if (!reads_next || decision.blocked) {
    if (const auto since_ms = std::exchange(target.working_since_ms, 0); since_ms != 0) {
      observer_.reconciled(object.key, wait ? &status : nullptr, now_ms - since_ms);
    }
  }
  target.is_resting = target.working_since_ms == 0 && (status.ready() || status.lasting());
  if (rehearsed_) {
    const bool retries = reads_next && decision.blocked && !status.lasting();
    if (!retries || until_ms - now_ms > kLongestRehearsalWaitMs) until_ms = kNever;
    (*rehearsed_)[key] = std::move(decision);
  }
  until_ms == kNever ? forget(key) : set_timer(key, until_ms);
}

void Engine::forget(const std::string& key) {
  if (const auto target = targets_.find(key); target != targets_.end() && !target->second.is_due)
    targets_.erase(target);
}

void Engine::set_timer(const std::string& key, std::int64_t time_ms) {
  auto& timer_ms = targets_[key].timer_ms;
  if (timer_ms != kNever) timers_.erase({timer_ms, key});
  timer_ms = time_ms;
  if (timer_ms != kNever) timers_.emplace(timer_ms, key);
}

void Engine::tidy(const ChangedTables& changes, std::uint64_t drop_through_seq) {
  state_.put_rows(changes);
  pending_.drop_through_seq = std::max(pending_.drop_through_seq, drop_through_seq);
  has_tidied_ = true;
}

void Engine::synced() {
  is_committing_tidied_ = false;
  synced_seq_ = committing_seq_;
  state_.release();
}

void Engine::take_timers(std::int64_t now_ms) {
  for (int taken = 0; taken < kStepsPerPoll && !timers_.empty() && timers_.begin()->first <= now_ms; ++taken) {
    const auto key = timers_.begin()->second;
    set_timer(key, kNever);
    if (collections_.await(key, now_ms)) continue;
    targets_[key].is_resting ? wake_for_resync(key) : wake(key);
  }
}

Output Engine::poll(std::int64_t now_ms) {
  send_synced_writes(now_ms);
  end_timed_pauses(now_ms);
  if (!stopping_) {
    take_timers(now_ms);
    step_some(due_, kStepsPerPoll, now_ms);
    step_some(resyncs_due_, kResyncsPerPoll, now_ms);
    advance_listings(now_ms);
  }
  for (int resyncs = 0; const auto turn = stopping_ ? std::nullopt : queue_.next(now_ms, resyncs < kResyncsPerPoll);) {
    resyncs += turn->urgency == Urgency::kRoutine ? 1 : 0;
    collections_.source(turn->key) ? send_page(turn->key, now_ms) : step(turn->key, turn->lane, false, now_ms);
  }

  Output output{.calls = std::exchange(calls_, {})};
  if ((!pending_.events.empty() || has_tidied_) && !is_committing()) {
    committing_seq_ = state_.head().seq();
    is_committing_tidied_ = std::exchange(has_tidied_, false);
    pending_.rows = state_.take_rows();
    output.commit = std::exchange(pending_, {});
  }
  if (stopping_) return output;
  output.wake_ms = std::min({queue_.wake_ms(now_ms), timers_.empty() ? kNever : timers_.begin()->first, pause_ends_ms_,
                             collections_.wake_ms()});
  if (has_due() || output.wake_ms < now_ms) output.wake_ms = now_ms;
  return output;
}

std::optional<std::string> Engine::secret(const std::string& reference) const {
  return reference.empty() ? std::nullopt : reveal(state_, vault_, reference);
}

bool Engine::is_drained() const {
  const auto is_read = [](const auto& entry) { return entry.second.read.has_value(); };
  return pending_.events.empty() && !is_committing() && std::ranges::all_of(flights_, is_read);
}

bool Engine::is_working_on(const std::string& key) const {
  const auto target = targets_.find(key);
  return target != targets_.end() &&
         (target->second.is_due || (target->second.working_since_ms != 0 && !target->second.is_routine));
}

}  // namespace kedge
