#include "daemon/engine/replay.h"

#include <fmt/format.h>
#include <google/protobuf/util/message_differencer.h>

#include "daemon/engine/engine.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// In lines such as `modified: intent.http.body: "a" -> "b"`; empty if they are the same.
std::string difference(const pb::Decided& journaled, const pb::Decided& again) {
  if (journaled.SerializeAsString() == again.SerializeAsString()) return {};
  std::string report;
  {
    google::protobuf::util::MessageDifferencer differencer;
    // So that a field at its default is shown with that value, and not as missing.
    differencer.set_message_field_comparison(google::protobuf::util::MessageDifferencer::EQUIVALENT);
    differencer.ReportDifferencesToString(&report);
    differencer.Compare(journaled, again);
  }
  return "the journal's decision, and what it is now:\n" + trim(report);
}

}  // namespace

Catalog catalog_of(const pb::Started& started) {
  Catalog catalog;
  for (const auto& kind : started.user_kinds()) std::ignore = catalog.add(kind);
  return catalog;
}

Replay::Replay(const Tables& stored, bool verify, std::set<std::string> subjects, std::size_t most_parsed)
    : stored_(stored),
      verify_(verify),
      subjects_(std::move(subjects)),
      checkpoint_(stored),
      state_(&checkpoint_, most_parsed) {
  start(state_.started());
}

void Replay::start(const pb::Started& started) {
  started_ = started;
  const auto own = this_version();
  catalog_ = catalog_of(started);
  // A kind that this version refuses leaves its objects undecided, which shows as a difference from that version.
  is_own_ = started.version() == own.version() && started.catalog_hash() == own.catalog_hash() &&
            std::ssize(catalog_.user_kinds()) == started.user_kinds_size();
}

bool Replay::add(const pb::Event& event) {
  auto head = state_.head();
  const bool follows = subjects_.empty() ? event.seq() == head.seq() + 1 : event.seq() > head.seq();
  if (!follows || event.time_ms() < head.time_ms()) {
    failure_ = {event.seq(), event.key(), started_.version(), fmt::format("it does not follow event {}", head.seq())};
    return false;
  }
  // A decision follows each answer, and is journaled unless it changes nothing.
  const auto answer = std::exchange(last_answer_, std::nullopt);
  if (answer && !(event.has_decided() && event.key() == answer->key() && event.time_ms() == answer->time_ms())) {
    check(*answer, {});
  }
  if (event.seq() != head.seq() + 1) {
    // The events of other objects are left out, but a decision may note how far the journal had come.
    head.set_seq(event.seq() - 1);
    state_.put_head(head);
  }
  if (verify_ && event.has_decided() && !failure_) check(event, event.decided());
  if (failure_) return false;
  if (verify_ && event.has_answer()) last_answer_ = event;
  if (event.has_started()) start(event.started());
  fold(state_, event);
  ++events_;
  return true;
}

void Replay::check(const pb::Event& event, const pb::Decided& journaled) {
  if (!subjects_.empty() && !subjects_.contains(event.key())) return;
  const auto object = load_object(world(), event.key());
  if (!object) return;
  ++decisions_;
  const auto decision = decide(world(), *object, event.time_ms());
  auto expected = journaled;
  if (!expected.has_findings()) *expected.mutable_findings() = object->state.findings();
  pb::Decided again;
  *again.mutable_findings() = decision.findings;
  // A write that had to wait for its turn is journaled by a later decision.
  const auto* intent = std::get_if<pb::Intent>(&decision.steps.front());
  if (intent && (journaled.has_intent() || on_decision)) *again.mutable_intent() = *intent;
  if (const auto* remove = std::get_if<Remove>(&decision.steps.front())) again.set_removal(remove->outcome);
  if (on_decision) return on_decision(event, again);

  auto what = difference(expected, again);
  if (what.empty()) return;
  Disagreement found{event.seq(), event.key(), started_.version(), std::move(what)};
  if (is_own_) {
    failure_ = std::move(found);
  } else if (++other_count_ <= kMostListed) {
    others_.push_back(std::move(found));
  }
}

void Replay::compare(pb::Table table, const Tables& one, const Tables& other) {
  one.scan(table, "", [&](std::string_view key, std::string_view value) {
    if (!failure_ && other.get(table, key) != value) {
      failure_ = {state_.head().seq(), table == pb::OBJECTS ? std::string(key) : "", started_.version(),
                  fmt::format("the stored {} are not what the events lead to",
                              table == pb::META ? "pauses and starts" : lower(pb::Table_Name(table)))};
    }
    return !failure_;
  });
}

void Replay::finish(bool is_whole, bool has_stored_state) {
  if (!is_whole || failure_) return;
  if (last_answer_) check(*last_answer_, {});
  if (!has_stored_state) return;
  if (!failure_ && State(&stored_).head().seq() != state_.head().seq()) {
    failure_ = {state_.head().seq(), "", started_.version(), "the events end before the stored state does"};
  }
  for (const auto table : {pb::OBJECTS, pb::LINKS, pb::META}) {
    compare(table, state_, stored_);
    // That table also has rows of the store's own.
    if (table != pb::META) compare(table, stored_, state_);
  }
}

}  // namespace kedge
