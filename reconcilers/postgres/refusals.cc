#include "reconcilers/postgres/refusals.h"

#include <fmt/format.h>

#include <set>

namespace kedge::postgres {
namespace {

constexpr std::string_view kRefusedNote = "refused";  // {subjects, seq, ended}
constexpr std::string_view kBlamedNote = "blamed";    // the last write that has been taken into it

constexpr std::string_view kLacksPrivilege = "42501";
constexpr std::string_view kLocked = "55P03";

std::uint64_t seq_in(const json::value* note) { return note ? note->to_number<std::uint64_t>() : 0; }

// Each write is taken in once, or the end of a round could never clear it.
bool blame(Pass& pass, const json::object& subjects) {
  auto& notes = pass.context.notes;
  if (subjects.empty() || seq_in(find(notes, kBlamedNote)) == pass.last.seq) return false;
  notes[kBlamedNote] = pass.last.seq;
  auto all = object_of(member(find(notes, kRefusedNote), "subjects"));
  all.insert(subjects.begin(), subjects.end());
  notes[kRefusedNote] = {{"subjects", std::move(all)}, {"seq", pass.object.state.write().seq()}};
  return true;
}

}  // namespace

bool note_refusal(Pass& pass) {
  const auto& reply = pass.object.state.write().answer().reply();
  if (pass.last.result != Outcome::Result::kFailed ||
      (pass.last.fault.sort != Fault::Sort::kDenied && reply.sqlstate() != kLocked))
    return false;
  const auto body = parse_object(pass.world.state.body(reply.body()));
  const auto* index = body ? find(*body, "statement") : nullptr;
  if (!index) return false;
  const auto& statement = pass.last_intent().sql().statements(index->to_number<int>());
  const bool is_wide = reply.sqlstate() == kLacksPrivilege && !statement.wider_subject().empty();
  const auto& subject = is_wide ? statement.wider_subject() : statement.subject();
  if (!subject.empty()) blame(pass, {{subject, pass.last.fault.message}});
  return !subject.empty();
}

bool note_futile_statements(Pass& pass, const std::vector<RoleEdit>& edits) {
  const auto& last = pass.last_intent();
  if (pass.last.result != Outcome::Result::kLanded || pass.findings().settled().write() >= last.number() ||
      pass.object.state.write().seq() < pass.context.asked_seq)
    return false;
  std::set<std::string_view> sent;
  for (const auto& statement : last.sql().statements()) sent.insert(statement.text());
  json::object subjects;
  for (const auto& edit : edits) {
    for (const auto& statement : edit.statements) {
      if (!statement.wider_subject().empty() && sent.contains(statement.text()))
        subjects[statement.subject()] = "the statement had no effect; only its grantor can revoke a membership";
    }
  }
  return blame(pass, subjects);
}

std::map<std::string, Obstacle> standing_refusals(Pass& pass) {
  auto& notes = pass.context.notes;
  const auto* note = find(notes, kRefusedNote);
  const auto* ended = member(note, "ended");
  if (seq_in(member(note, "seq")) < pass.context.asked_seq || (ended && seq_in(ended) < pass.sighting().seq))
    notes.erase(kRefusedNote);
  std::map<std::string, Obstacle> refusals;
  for (const auto& entry : object_of(member(find(notes, kRefusedNote), "subjects"))) {
    const std::string subject(entry.key());
    const auto said = text_of(&entry.value());
    refusals[subject] = {reason::kUpdateFailed, fmt::format("The server refused {}: {}", subject, said),
                         !said.starts_with(kLocked)};
  }
  return refusals;
}

void end_round_of_refusals(Pass& pass) {
  if (auto* note = pass.context.notes.if_contains(kRefusedNote)) note->as_object()["ended"] = pass.sighting().seq;
}

}  // namespace kedge::postgres
