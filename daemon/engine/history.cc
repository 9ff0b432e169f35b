#include "daemon/engine/history.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "daemon/engine/checkpoint.h"
#include "daemon/engine/views.h"
#include "reconcilers/core/fault.h"
#include "reconcilers/core/fold.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// One side of an edit: as it is stored, to compare, and without its secrets, to show.
struct Side {
  const json::value* stored;
  const json::value* shown;

  Side at(std::string_view key) const { return {member(stored, key), member(shown, key)}; }
  bool is_leaf() const { return stored != nullptr && !stored->is_object(); }
};

void list_edits(const Side& from, const Side& to, const std::string& path, json::array& edits) {
  if (from.stored && to.stored && *from.stored == *to.stored) return;
  std::set<std::string> keys;
  for (const auto* side : {from.stored, to.stored}) {
    for (const auto& pair : object_of(side)) keys.emplace(pair.key());
  }
  if (!from.is_leaf() && !to.is_leaf() && !keys.empty()) {
    for (const auto& key : keys) list_edits(from.at(key), to.at(key), child_path(path, key), edits);
  } else if (from.stored || to.stored) {
    json::object edit = {{"path", path}};
    edit["from"] = from.shown ? *from.shown : json::value();
    edit["to"] = to.shown ? *to.shown : json::value();
    edits.push_back(std::move(edit));
  }
}

// A failed operation comes with HTTP 200, as the answer to its write or to a poll.
std::optional<Fault> fault_in(const State& state, const pb::Reply& answer, bool may_be_operation) {
  if (!is_success(answer)) return fault_of(state, answer);
  const auto text = may_be_operation ? state.body(answer.body()) : std::string();
  if (!text.contains("\"error\"")) return std::nullopt;
  const auto operation = parse_or_empty(text);
  const auto& error = object_of(find(operation, "error"));
  const bool is_done = is_true(find(operation, "done")) || text_at(operation, "status") == "DONE";
  if (!is_done || error.empty()) return std::nullopt;
  const auto* status = find(operation, "httpErrorStatusCode");
  auto fault = fault_of_operation(error, status && status->is_int64() ? static_cast<int>(status->get_int64()) : 0);
  fault.may_have_landed = false;
  return fault;
}

json::object verdict_of(const std::optional<Fault>& fault, const std::string& message) {
  return {{"result", !fault ? "accepted" : fault->may_have_landed ? "unknown" : "failed"}, {"message", message}};
}

void note_source(json::object& entry, const pb::Source& source) {
  if (source.folder().empty()) return;
  entry["source"] = {{"folder", source.folder()}, {"file", source.file()}, {"revision", source.revision()}};
}

class Timeline {
 public:
  Timeline(const World& world, const Key& key)
      : state_(world.state), key_(key.text()), kind_(world.catalog.find(key.kind)) {}

  // For an object that is older than the first stored event.
  void begin_at(const pb::Head& checkpoint, const pb::ObjectState& object);
  // Takes the object's events in order, and among them those of its target, if it has one, and those of no object.
  void add(const pb::Event& event);
  // In place of both, for an event whose object's past is not known.
  void add_alone(const pb::Event& event, const pb::Findings& before, std::string asker);
  json::array take() { return std::move(entries_); }

 private:
  json::object& open(const pb::Event& event, std::string_view type, std::string summary);
  void add_own(const pb::Event& event);
  void applied(const pb::Event& event);
  void delete_asked(const pb::Event& event);
  void paused(const pb::Event& event);
  void decided(const pb::Event& event);
  void write(const pb::Event& event);
  void answer(const pb::Event& event);

  const State& state_;
  std::string key_;
  const Kind* kind_;
  json::array entries_;
  json::object manifest_;
  pb::Findings findings_;
  bool is_alone_ = false;
  bool is_in_write_ = true;  // The last write, if a target made it, was for this object too.
  std::string asker_;        // who made the apply or the delete that the object serves
};

json::object& Timeline::open(const pb::Event& event, std::string_view type, std::string summary) {
  entries_.push_back(json::object{{"seq", event.seq()},
                                  {"time", time_text(event.time_ms(), true)},
                                  {"type", type},
                                  {"summary", std::move(summary)}});
  return entries_.back().get_object();
}

void Timeline::begin_at(const pb::Head& checkpoint, const pb::ObjectState& object) {
  manifest_ = parse_or_empty(state_.body(object.manifest()));
  findings_ = object.findings();
  asker_ = "someone";
  pb::Event event;
  event.set_seq(checkpoint.seq());
  event.set_time_ms(checkpoint.time_ms());
  open(event, "checkpoint",
       fmt::format("its record begins here; it was created at {}, and retention has dropped what followed",
                   time_text(object.created_ms())));
}

void Timeline::add(const pb::Event& event) {
  if (Key::parse(event.key()).kind == kPolicyKind) {
    if (manifest_.empty() || event.key() != findings_.target()) return;
    if (event.decided().has_intent()) {
      const auto& intent = event.decided().intent();
      is_in_write_ = is_for_namespace(intent, Key::parse(key_).space) &&
                     (!findings_.status().ready() || intent.cause() == pb::DRIFT);
    }
    if (event.decided().has_intent() && is_in_write_) write(event);
    if (event.has_answer() && (is_in_write_ || event.answer().intent() == 0)) answer(event);
    return;
  }
  add_own(event);
}

void Timeline::add_alone(const pb::Event& event, const pb::Findings& before, std::string asker) {
  is_alone_ = true;
  findings_ = before;
  asker_ = std::move(asker);
  if (event.has_started()) open(event, "start", fmt::format("kedge {} started", event.started().version()));
  add_own(event);
}

void Timeline::add_own(const pb::Event& event) {
  switch (event.what_case()) {
    case pb::Event::kApplied:
      return applied(event);
    case pb::Event::kDecided:
      return decided(event);
    case pb::Event::kPaused:
    case pb::Event::kUnpaused:
      return paused(event);
    case pb::Event::kRestored:
      if (manifest_.empty() && !is_alone_) return;
      open(event, "restore",
           fmt::format("{} restored the journal from a backup of {}; what followed that is not here",
                       event.restored().caller(), time_text(event.restored().backup_ms())))["caller"] =
          event.restored().caller();
      return;
    case pb::Event::kAnswer:
      return answer(event);
    case pb::Event::kDeleteAsked:
      return delete_asked(event);
    case pb::Event::kSyncAsked:
      open(event, "sync",
           event.sync_asked().caller() + " synced it or applied it unchanged, so it is read again")["caller"] =
          event.sync_asked().caller();
      return;
    case pb::Event::kResumed:
      open(event, "resume", event.resumed().caller() + " allowed what was held")["caller"] = event.resumed().caller();
      return;
    case pb::Event::kHandedOver:
      open(event, "removed", "its resource went to " + title_of(event.handed_over().to()))["caller"] =
          event.handed_over().caller();
      manifest_.clear();
      return;
    default:
      return;
  }
}

void Timeline::applied(const pb::Event& event) {
  const auto& applied = event.applied();
  asker_ = applied.caller();
  const bool is_new = manifest_.empty();
  const auto* verb = is_new ? "created" : "changed";
  auto& entry = open(event, "apply",
                     fmt::format("{} {} it, in apply {}{}", asker_, is_alone_ ? "applied" : verb, applied.apply_seq(),
                                 applied.rebase() ? "; removed fields are let go" : ""));
  entry["caller"] = asker_;
  entry["apply"] = applied.apply_seq();
  note_source(entry, applied.source());
  if (is_alone_) return;
  if (is_new) findings_.Clear();
  auto manifest = parse_or_empty(state_.body(applied.manifest()));
  const std::array<json::value, 4> sides = {manifest_, without_secrets(manifest_, kind_), manifest,
                                            without_secrets(manifest, kind_)};
  json::array edits;
  if (!is_new) list_edits({sides.data(), &sides[1]}, {&sides[2], &sides[3]}, "", edits);
  entry["changes"] = std::move(edits);
  manifest_ = std::move(manifest);
}

void Timeline::delete_asked(const pb::Event& event) {
  const auto& asked = event.delete_asked();
  asker_ = asked.caller();
  auto& entry =
      open(event, "delete",
           fmt::format("{} asked to delete it{}{}", asker_, asked.abandon() ? " and abandon its resource" : "",
                       asked.has_source() ? ", as the folder no longer has it" : ""));
  entry["caller"] = asker_;
  note_source(entry, asked.source());
}

void Timeline::paused(const pb::Event& event) {
  const auto& pause = event.has_paused() ? event.paused() : event.unpaused();
  if (!is_alone_ && (!applies_to(pause, key_) || (manifest_.empty() && event.key().empty()))) return;
  auto& entry =
      event.has_paused() ? open(event, "pause", pause_text(pause)) : open(event, "resume", unpause_text(pause));
  entry["caller"] = pause.caller();
  if (event.has_paused()) entry["pause"] = pause_view(pause);
}

void Timeline::decided(const pb::Event& event) {
  const auto& decided = event.decided();
  if (decided.has_findings()) {
    const auto before = std::exchange(findings_, decided.findings());
    const auto& drift = findings_.drift();
    if (!drift.empty() && !std::ranges::equal(drift, before.drift())) {
      auto& entry = open(event, "drift", fmt::to_string(fmt::join(drift, ", ")));
      entry["fields"] = json::array(drift.begin(), drift.end());
      entry["since"] = time_text(findings_.drift_since_ms(), true);
    }
    const auto& status = findings_.status();
    const bool is_news = status.reason() != before.status().reason() || status.message() != before.status().message();
    // A write's own entry says all that its status would.
    if (is_news && !decided.has_intent()) {
      auto& entry = open(event, "status", status.reason() + ": " + status.message());
      entry["ready"] = status.ready();
      entry["reason"] = status.reason();
    }
  }
  if (decided.has_intent()) write(event);
  if (decided.removal().empty()) return;
  open(event, "removed", decided.removal());
  manifest_.clear();
}

void Timeline::write(const pb::Event& event) {
  const auto& intent = event.decided().intent();
  auto why = fmt::format("for apply {} by {}", intent.apply_seq(), asker_);
  if (intent.cause() == pb::DRIFT) why = "to repair drift";
  if (intent.cause() == pb::REFERENCE) why = "because something that it refers to changed";
  if (intent.cause() == pb::DELETION) why = fmt::format("as {} asked in event {}", asker_, intent.apply_seq());
  const auto action = lower(pb::Intent::Purpose_Name(intent.purpose()));
  auto& entry = open(
      event, "write",
      action +
          (intent.label().empty() || Key::parse(event.key()).kind == kPolicyKind ? "" : " (" + intent.label() + ")") +
          " " + why);
  entry["action"] = action;
  entry["cause"] = cause_text(intent.cause());
  if (intent.cause() == pb::APPLY) entry["apply"] = intent.apply_seq();
  auto& changes = entry["changes"].emplace_array();
  for (const auto& change : intent.changes()) changes.push_back(change_view(change));
  entry["risks"] = json::array(intent.risks().begin(), intent.risks().end());
  entry["request"] = request_view(intent);
}

void Timeline::answer(const pb::Event& event) {
  const auto& answer = event.answer();
  if (answer.has_reply() || answer.intent() != 0) {
    const auto& reply = answer.reply();
    const bool is_read = answer.intent() == 0;
    const auto fault = fault_in(state_, reply, !is_read || answer.slot() == "operation");
    const auto said = fault ? fault->message : code_of(reply);
    auto& entry = is_read ? open(event, "read", fmt::format("{}: {}", reply.url(), said)) : open(event, "answer", said);
    if (is_read) entry["url"] = reply.url();
    entry["status"] = reply.status();
    if (!reply.sqlstate().empty()) entry["sqlstate"] = reply.sqlstate();
    if (!is_read) entry["milliseconds"] = answer.took_ms();
    // A poll that fails says nothing of the write.
    if (!is_read || (fault && is_success(reply))) entry["verdict"] = verdict_of(fault, said);
    return;
  }
  // Years of resyncs that found nothing are one line.
  std::int64_t count = 1;
  if (!entries_.empty() && text_in(&entries_.back(), "type") == "unchanged") {
    count += entries_.back().at("count").as_int64();
    entries_.pop_back();
  }
  open(event, "unchanged",
       count == 1 ? "a read gave the same answer"
                  : fmt::format("{} reads up to here gave the same answers", count))["count"] = count;
}

}  // namespace

bool is_for_namespace(const pb::Intent& intent, std::string_view space) {
  return intent.label().empty() || intent.label() == space;
}

json::array entries_of(const World& world, const pb::Event& event, const pb::Findings& before, std::string asker) {
  Timeline timeline(world, Key());
  timeline.add_alone(event, before, std::move(asker));
  return timeline.take();
}

std::optional<json::object> history_of(const World& world, const Key& key, const EventsOf& events_of) {
  Timeline timeline(world, key);
  const CheckpointTables tables(world.state);
  const State checkpoint(&tables);
  std::set<std::string> targets;
  const auto note_target = [&](const pb::Findings& findings) {
    if (!findings.target().empty()) targets.insert(findings.target());
  };
  if (const auto object = checkpoint.object(key.text())) {
    timeline.begin_at(checkpoint.head(), *object);
    note_target(object->findings());
  }
  const auto first_seq = checkpoint.head().seq() + 1;
  std::map<std::uint64_t, pb::Event> events;
  const auto keep = [&](const pb::Event& event) {
    note_target(event.decided().findings());
    // The commit that drops an event may still be on its way.
    if (event.seq() >= first_seq) events.emplace(event.seq(), event);
    return true;
  };
  events_of(key.text(), keep);
  events_of("", keep);  // for wider pauses, and restores
  for (const auto& target : targets) events_of(target, keep);
  for (const auto& [seq, event] : events) timeline.add(event);
  auto body = key_view(key);
  body["events"] = timeline.take();
  if (body["events"].get_array().empty()) return std::nullopt;
  return body;
}

}  // namespace kedge
