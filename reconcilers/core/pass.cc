#include "reconcilers/core/pass.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/fold.h"
#include "reconcilers/core/made_ids.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Result = Outcome::Result;
using Seen = Sighting::Result;

constexpr std::int64_t kFreshMs = 15'000;           // how old a read may be that a write follows
constexpr std::int64_t kUnreadyResyncMs = 600'000;  // where resyncs are off
constexpr std::uint32_t kLongestRun = 24;

std::string paths_of(const pb::Intent& intent) {
  std::vector<std::string> paths;
  for (const auto& change : intent.changes()) paths.push_back(change.path());
  return fmt::to_string(fmt::join(paths, ", "));
}

std::string describe(const pb::Intent& intent) {
  switch (intent.purpose()) {
    case pb::Intent::CREATE:
      return "Creating the resource";
    case pb::Intent::MOVE:
      return "Moving the resource to " + intent.destination();
    case pb::Intent::DELETE:
      return "Deleting the resource";
    default:
      return intent.changes().empty() ? "Calling " + intent.label() : "Updating " + paths_of(intent);
  }
}

// After a write that may or may not have landed, neither the old value nor the new one is known to hold.
void remember_values(pb::Findings& findings, const pb::Intent& intent, bool has_landed) {
  auto& values = *findings.mutable_values();
  for (const auto& value : intent.values()) {
    const auto known = std::ranges::find(values, value.path(), &pb::Value::path);
    auto& kept = *(known == values.end() ? values.Add() : &*known) = value;
    if (!has_landed) kept.set_json("null");
  }
}

// Nothing lets the API tell this create from an earlier one, whose operation may not show until it ends.
bool would_make_another(const pb::Api& api, const pb::Intent& intent) {
  return intent.purpose() == pb::Intent::CREATE && intent.starts_operation() && api.server_id() &&
         api.unique_by().empty() && !api.create().request_id();
}

}  // namespace

Pass::Pass(const World& in, const Object& of, std::int64_t at_ms, const Lent& lent)
    : world(in),
      object(of),
      kind(*of.kind),
      policy(lent.policy ? *lent.policy : policy_of(in, of)),
      last(outcome_of(in.state, of)),
      now_ms(at_ms),
      numbers(in.state, of.state),
      decision{.findings = of.state.findings()},
      family(lent.family ? *lent.family : *family_of(kind)),
      context{in, of, kind, policy, last, 0, numbers},
      changed_seq_(std::max({of.state.applied_seq(), of.state.apply_seq(), policy.namespace_seq, lent.asked_seq})) {
  for (const auto& key : object.state.references()) {
    const auto kind_name = Key::parse(key).kind;
    const auto target = kind_name == kNamespaceKind ? nullptr : world.state.object(key);
    if (!target) continue;
    if (is_local_kind(kind_name)) changed_seq_ = std::max(changed_seq_, target->applied_seq());
    if (target->findings().status().ready())
      parents_ready_ms_ = std::max(parents_ready_ms_, target->findings().status().since_ms());
    // What stood on a resource that had to be made again may have gone with it.
    const auto& made = target->write();
    if (made.intent().purpose() == pb::Intent::CREATE && made.intent().cause() == pb::DRIFT)
      fresh_seq_ = std::max(fresh_seq_, made.answer().seq());
  }
  context.asked_seq = std::max(changed_seq_, object.state.asked_seq());
  fresh_seq_ = std::max({fresh_seq_, context.asked_seq, last.seq});
  context.notes = parse_or_empty(findings().notes());
  doubt_ = Doubt::take_from(context.notes);
  context.obligations = {findings().obligations().begin(), findings().obligations().end()};
  decision.credentials = credentials_of(world, object).value_or("");
  take_in_write();
  if (auto pinned = Identity::parse(kind, findings().name())) context.identity = std::move(*pinned);
}

Decision Pass::finish() {
  if (doubt_) doubt_->put_in(context.notes);
  findings().set_notes(context.notes.empty() ? "" : canonical(context.notes));
  findings().mutable_obligations()->Assign(context.obligations.begin(), context.obligations.end());
  if (decision.project.empty()) decision.project = context.identity.project();
  // An object that is abandoned in the middle of an operation must not take its lock along.
  const bool is_removed = !decision.steps.empty() && std::holds_alternative<Remove>(decision.steps.front());
  decision.is_writing = last.result == Result::kRunning && !is_removed;
  return std::move(decision);
}

// Whatever the object is to do next, even nothing, what its last write may have done is not forgotten.
void Pass::take_in_write() {
  const auto& intent = last_intent();
  if (last.result == Result::kNone || last.result == Result::kRunning || findings().shown_write() >= intent.number())
    return;
  const bool is_create = intent.purpose() == pb::Intent::CREATE;
  // A create that failed made nothing to be obliged to. Any other write may have done a part of its work.
  if (!is_create || last.result != Result::kFailed)
    context.obligations.insert(intent.obliges().begin(), intent.obliges().end());
  if (is_create && last.result != Result::kFailed) {
    const auto& password = object.state.made_secret();
    findings().set_create_sent(true);
    findings().set_password_sent(!password.empty() && intent.http().body().contains(password));
  }
  if (last.result == Result::kUnknown) {
    if (!is_create) remember_values(findings(), intent, false);
    if (!doubt_) doubt_ = Doubt{.first_seq = object.state.write().seq()};
    if (doubt_->time_ms < last.time_ms) doubt_->renewals = 0;
    doubt_->time_ms = std::max(doubt_->time_ms, last.time_ms);
    doubt_->digest = to_hex(intent.digest());
    doubt_->creates |= is_create;
  }
  if (last.result != Result::kLanded) return;
  remember_values(findings(), intent, true);
  if (!is_create) return;
  findings().set_seen(true);
  findings().set_managed(true);
  auto identity = kind.api().server_id() ? Identity::parse(kind, findings().name()) : std::nullopt;
  if (const auto id = identity ? made_id(context) : ""; !id.empty()) {
    identity->parameters["id"] = id;
    findings().set_name(Identity::of(kind, identity->parameters).name);
  }
}

void Pass::report(std::string_view reason, std::string message, bool lasting) {
  set_status(findings(), object.state, reason, std::move(message), lasting, now_ms);
}

void Pass::report_failure(std::string_view call, const std::string& message, bool lasting) {
  const bool deleting = is_deleting(object.state);
  report(deleting ? reason::kDeleteFailed : reason::kUpdateFailed,
         fmt::format("{} call failed: {}{}", deleting ? "Delete" : "Update", call, message), lasting);
}

void Pass::read_at(std::int64_t time_ms, Read read) {
  if (now_ms < time_ms) then(Wait{time_ms});
  then(std::move(read));
}

bool Pass::follow_write() {
  const auto& intent = last_intent();
  if (last.result != Result::kRunning) return false;
  if (last.poll_fails) {
    report_failure("following the operation: ", last.fault.message, last.poll_fails_for_good);
  } else if (last.poll) {
    report(is_deleting(object.state) ? reason::kDeleting : reason::kUpdating, describe(intent));
  }
  // Someone who asks has perhaps removed what stood in the way.
  last.poll ? read_at(context.asked_seq > last.seq ? now_ms : last.poll_ms, *last.poll) : then(Wait{});
  return true;
}

bool Pass::back_off() {
  if (last.result != Result::kFailed && last.result != Result::kUnknown) return false;
  const auto& intent = last_intent();
  const auto& fault = last.fault;
  // Asking again does not make a wrong request right. A plan has no such memory.
  if (fault.sort == Fault::Sort::kInvalid ? object.state.write().seq() < changed_seq_ : !is_own_write()) return false;
  const bool is_gone = fault.sort == Fault::Sort::kNotFound && intent.purpose() != pb::Intent::CREATE;
  // These say that the resource is not as we last read it, so the next thing is to read.
  const bool is_news = intent.failures() == 0 && (is_gone || fault.sort == Fault::Sort::kExists);
  if (is_news || (fault.sort == Fault::Sort::kToken && !fault.is_lasting(intent.failures()))) return false;
  const auto retry_ms = last.time_ms + fault.backoff_ms(intent.failures(), seed(last.seq));
  if (now_ms >= retry_ms) return false;
  report_failure("", fault.message, last.result == Result::kFailed && fault.is_lasting(intent.failures()));
  then(Wait{retry_ms});
  return true;
}

void Pass::count_tries(pb::Intent& intent) const {
  const auto& before = last_intent();
  if (!is_own_write() || decision.findings.settled().write() >= before.number()) return;
  const std::uint32_t landed = last.result == Result::kLanded ? 1 : 0;
  intent.set_run(before.run() + landed);
  if (before.digest() != intent.digest()) return;
  intent.set_repeats(before.repeats() + landed);
  intent.set_failures(landed == 1 ? 0 : before.failures() + 1);
}

// An obligation is met, and a deletion goes on, however long the run of writes before it.
bool Pass::goes_round(const pb::Intent& intent) const {
  const bool is_bounded = context.obligations.empty() && !is_deleting(object.state);
  return intent.repeats() >= kMostRepeats ||
         intent.run() >= (is_bounded ? kLongestRun : kLongestRun * kLongestRun * kLongestRun);
}

bool Pass::is_futile(pb::Intent intent) const {
  count_tries(intent);
  return goes_round(intent) ||
         (intent.failures() > 0 && (intent.failures() > kMostRepeats || last.fault.is_lasting(intent.failures() - 1)));
}

// A look that was broken off, as by a restart, is as old as its first part. And a parent may come with children of its
// own, so one that was missing before the parent was ready is looked for again.
bool Pass::is_fresh_for(const pb::Intent& intent) const {
  if (std::max(now_ms - sighting_.ended_ms, sighting_.longest_gap_ms) > kFreshMs) return false;
  return intent.purpose() != pb::Intent::CREATE ||
         std::ranges::none_of(object.state.references(), [&](const std::string& key) {
           const auto target = world.state.object(key);
           const auto& found = or_empty(target).findings();
           return found.status().ready() && sighting_.began_ms < found.status().since_ms() &&
                  context.identity.name.starts_with(found.name() + "/");
         });
}

void Pass::write(std::vector<pb::Intent> intents) {
  auto& first = intents.front();
  if (first.digest() == last_intent().digest() && back_off()) return;
  count_tries(first);
  if (goes_round(first)) {
    const auto what = first.purpose() == pb::Intent::UPDATE && !first.changes().empty()
                          ? paths_of(first) + " still differs"
                          : "nothing has changed";
    return block({reason::kWriteLoop,
                  fmt::format("{} after {} writes that the API accepted, so kedge has stopped writing; correct the "
                              "manifest or list the field in kedge/ignore-fields, and apply again",
                              what, std::max(first.repeats(), first.run()))});
  }
  // While a write is tried again, its last error says more than its purpose.
  if (first.failures() == 0) report(is_deleting(object.state) ? reason::kDeleting : reason::kUpdating, describe(first));
  // One that landed after it would undo it.
  const bool may_be_undone = doubt_ && doubt_->digest != to_hex(first.digest());
  const bool may_double = doubt_ && doubt_->creates && would_make_another(kind.api(), first);
  const bool waits = (may_be_undone || may_double) && outwait_doubt(may_double);
  if (!waits && !is_fresh_for(first)) return then(sighting_.first);
  // A write that got no answer may have started an operation that still runs.
  if (last.result == Result::kUnknown && !is_success(object.state.write().answer().reply()) &&
      findings().shown_write() < last_intent().number())
    share_request_id(first, last_intent().http());
  for (auto& intent : intents) intent.set_apply_seq(object.state.apply_seq());
  then_write(std::move(intents));
}

void Pass::write_after(const Obstacle& obstacle, std::vector<pb::Intent> intents) {
  report(obstacle.reason, obstacle.message, obstacle.lasting);
  rest();
  if (std::holds_alternative<Wait>(decision.steps.back())) then_write(std::move(intents));
}

void Pass::then_write(std::vector<pb::Intent> intents) {
  auto number = last_intent().number();
  for (auto& intent : intents) {
    number_intent(intent, request_id_seed(world.state, object.state), ++number);
    then(std::move(intent));
  }
}

void Pass::block(const Obstacle& obstacle) {
  decision.blocked = true;
  report(obstacle.reason, obstacle.path.empty() ? obstacle.message : obstacle.path + ": " + obstacle.message,
         obstacle.lasting);
  obstacle.lasting || sighting_.first.url.empty() ? rest() : watch();
}

void Pass::rest() {
  const bool is_ready = findings().status().ready();
  const auto doubted_ms = doubt_ && !sighting_.first.url.empty() ? doubt_->ended_ms(kind) : kNever;
  if (policy.resync_ms == 0 && is_ready && doubted_ms == kNever) return then(Wait{});
  const auto interval_ms = policy.resync_ms == 0 ? kUnreadyResyncMs : policy.resync_ms;
  // With nothing to read, look again in case what stands in the way has gone without waking us.
  if (sighting_.first.url.empty()) return then(Wait{now_ms + kLongestWatchMs});
  const auto due_ms = std::min(doubted_ms, sighting_.ended_ms + jittered(interval_ms, seed(sighting_.seq)));
  auto read = sighting_.first;
  read.routine = true;
  const bool is_still = (is_ready || findings().status().reason() == reason::kDrifted) && !doubt_ && !may_be_behind();
  if (is_still && sighting_.result == Seen::kPresent && sighting_.reads == 1) decision.resync = {read, interval_ms};
  now_ms < due_ms ? then(Wait{due_ms}) : then(std::move(read));
}

void Pass::watch() {
  const auto since_ms =
      sighting_.ended_ms - std::max({last.time_ms, object.state.applied_ms(), object.state.created_ms()});
  read_at(sighting_.ended_ms + std::clamp(since_ms / 2, 5 * kFirstLookMs, kLongestWatchMs), sighting_.first);
}

}  // namespace kedge
