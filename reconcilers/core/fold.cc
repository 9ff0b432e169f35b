#include "reconcilers/core/fold.h"

#include <algorithm>

#include "reconcilers/core/pause.h"
#include "reconcilers/core/restore.h"

namespace kedge {
namespace {

void fold_applied(pb::ObjectState& object, const pb::Event& event) {
  const auto& applied = event.applied();
  if (object.key().empty()) {
    object.set_key(event.key());
    object.set_uid(applied.uid());
    object.set_created_ms(event.time_ms());
    object.set_made_secret(applied.made_secret());
    *object.mutable_findings() = applied.inherited();
  } else if (applied.inherited().seen()) {
    // A newer dump of an object that has not been enforced yet.
    object.mutable_findings()->set_imported(applied.inherited().imported());
  }
  if (object.manifest() != applied.manifest()) object.set_generation(object.generation() + 1);
  object.set_manifest(applied.manifest());
  object.set_applied_seq(event.seq());
  object.set_applied_ms(event.time_ms());
  object.set_asked_seq(event.seq());
  if (applied.keeps()) object.set_deleted_ms(0);
  if (object.deleted_ms() == 0) object.set_apply_seq(applied.apply_seq());
  if (applied.rebase()) object.set_rebase_seq(event.seq());
  object.set_from_dump(applied.from_dump());
  object.set_managers(applied.managers());
  object.clear_source();
  if (applied.has_source()) *object.mutable_source() = applied.source();
  *object.mutable_references() = applied.references();
  *object.mutable_claims() = applied.claims();
}

void fold_delete_asked(pb::ObjectState& object, const pb::Event& event) {
  if (object.deleted_ms() == 0) object.set_deleted_ms(event.time_ms());
  object.set_abandon(object.abandon() || event.delete_asked().abandon());
  if (event.delete_asked().has_source()) *object.mutable_source() = event.delete_asked().source();
  object.set_asked_seq(event.seq());
  object.set_apply_seq(event.seq());
}

void fold_decided(pb::ObjectState& object, const pb::Event& event) {
  const auto& decided = event.decided();
  if (decided.has_findings()) *object.mutable_findings() = decided.findings();
  // One that has a target makes no intent of its own, and takes a resume into its findings.
  if (!decided.findings().target().empty()) object.set_resumed(false);
  if (!decided.has_intent()) return;
  auto& write = *object.mutable_write();
  write.Clear();
  write.set_seq(event.seq());
  write.set_time_ms(event.time_ms());
  *write.mutable_intent() = decided.intent();
  object.set_resumed(false);
}

pb::Reading& slot_for(pb::ObjectState& object, const pb::Answer& answer) {
  if (answer.intent() != 0) return *object.mutable_write()->mutable_answer();
  auto& readings = *object.mutable_readings();
  const auto found = std::ranges::find(readings, answer.slot(), &pb::Reading::slot);
  return found != readings.end() ? *found : *readings.Add();
}

void fold_answer(pb::ObjectState& object, const pb::Event& event) {
  const auto& answer = event.answer();
  auto& reading = slot_for(object, answer);
  const auto& last = reading.reply();
  const auto& next = answer.has_reply() ? answer.reply() : last;
  // A run of "not found" is no run of errors, and a person's asking ends any run.
  const bool in_a_run = reading.seq() > object.asked_seq() && !is_success(last) && !is_success(next) &&
                        (last.status() == 404) == (next.status() == 404);
  reading.set_failures(in_a_run ? reading.failures() + 1 : 0);
  if (answer.has_reply()) *reading.mutable_reply() = answer.reply();
  reading.set_slot(answer.slot());
  reading.set_seq(event.seq());
  reading.set_time_ms(event.time_ms());
  reading.set_took_ms(answer.took_ms());
}

bool is_about_an_object(const pb::Event& event) {
  return !event.key().empty() && !event.has_paused() && !event.has_unpaused();
}

bool ends_its_object(const pb::Event& event) { return event.has_handed_over() || !event.decided().removal().empty(); }

void fold_into(pb::ObjectState& object, const pb::Event& event, std::uint64_t version) {
  switch (event.what_case()) {
    case pb::Event::kApplied:
      fold_applied(object, event);
      break;
    case pb::Event::kDeleteAsked:
      fold_delete_asked(object, event);
      break;
    case pb::Event::kResumed:
      object.set_resumed(true);
      [[fallthrough]];
    case pb::Event::kSyncAsked:
      object.set_asked_seq(event.seq());
      return;
    case pb::Event::kDecided:
      fold_decided(object, event);
      break;
    case pb::Event::kAnswer:
      fold_answer(object, event);
      return;
    default:
      return;
  }
  object.set_resource_version(version);
}

// It takes the place of a pause of the same scope.
void begin_pause(State& state, const pb::Pause& pause) {
  auto pauses = pauses_in(state);
  std::erase_if(pauses, [&](const pb::Pause& other) { return have_same_scope(other, pause); });
  pauses.push_back(pause);
  put_pauses(state, std::move(pauses));
}

// People pause in order to work by hand, so no read from before counts any more.
void end_pause(State& state, const pb::Event& event) {
  auto pauses = pauses_in(state);
  std::erase_if(pauses, [&](const pb::Pause& other) { return have_same_scope(other, event.unpaused()); });
  put_pauses(state, std::move(pauses));
  for (auto& object : objects_under(state, event.unpaused())) {
    object.set_asked_seq(event.seq());
    state.replace_object(&object, &object);
  }
}

// A pause is for the sake of the resource, so it follows that to the renamed object.
void hand_over_pause(State& state, const pb::Event& event) {
  auto pauses = pauses_in(state);
  const auto own = std::ranges::find(pauses, event.key(), &pb::Pause::object);
  if (own == pauses.end()) return;
  auto moved = *own;
  moved.set_object(event.handed_over().to());
  pauses.erase(own);
  put_pauses(state, std::move(pauses));
  begin_pause(state, moved);
}

std::string rules_of(pb::Started started) {
  started.clear_settings();
  return started.SerializeAsString();
}

}  // namespace

void fold(State& state, const pb::Event& event) {
  auto head = state.head();
  head.set_seq(event.seq());
  head.set_time_ms(event.time_ms());
  if (event.has_started() && rules_of(event.started()) != rules_of(state.started())) head.set_upgrade_seq(event.seq());
  state.put_head(head);
  if (event.has_started()) state.put_started(event.started());
  if (event.has_paused()) begin_pause(state, event.paused());
  if (event.has_unpaused()) end_pause(state, event);
  if (event.has_restored()) fold_restored(state, event);
  if (event.has_handed_over()) hand_over_pause(state, event);
  if (!is_about_an_object(event)) return;
  // An answer may outlive its object.
  if (!event.has_applied() && !state.object(event.key())) return;
  if (ends_its_object(event)) return state.replace_object(state.object(event.key()).get(), nullptr);
  const auto version = resource_version_at(state, head);
  const auto object = state.change_object(event.key(), [&](auto& changed) { fold_into(changed, event, version); });
  // A target comes into being when an object first names it.
  if (const auto& key = object->findings().target(); !key.empty() && !state.object(key)) {
    state.change_object(key, [&](pb::ObjectState& target) {
      target.set_key(key);
      target.set_uid(object->uid());
      target.set_created_ms(event.time_ms());
    });
  }
}

Folded fold_and_tell(State& state, const pb::Event& event) {
  const bool tells = is_about_an_object(event) && !event.has_answer();
  auto before = tells ? state.object(event.key()) : nullptr;
  fold(state, event);
  return {std::move(before), tells ? state.object(event.key()) : nullptr};
}

void stamp(pb::Event& event, const State& state, std::int64_t now_ms) {
  const auto head = state.head();
  event.set_seq(head.seq() + 1);
  event.set_time_ms(std::max(now_ms, head.time_ms()));
}

const pb::Reading* reading_in(const pb::ObjectState& object, std::string_view slot) {
  const auto found = std::ranges::find(object.readings(), slot, &pb::Reading::slot);
  return found == object.readings().end() ? nullptr : &*found;
}

}  // namespace kedge
