#include "reconcilers/postgres/refusals.h"

namespace kedge::postgres {
namespace {

constexpr std::string_view kRefusedNote = "refused";  // {subjects, seq, ended}
constexpr std::string_view kBlamedNote = "blamed";    // the last write that has been taken into it

std::uint64_t seq_in(const json::value* note) { return note ? note->to_number<std::uint64_t>() : 0; }

}  // namespace

bool note_refusal(Pass& pass) {
  if (pass.last.result != Outcome::Result::kFailed || pass.last.fault.sort != Fault::Sort::kDenied) return false;
  const auto body = parse_object(pass.world.state.body(pass.object.state.write().answer().reply().body()));
  const auto* index = body ? find(*body, "statement") : nullptr;
  if (!index) return false;
  const auto& subject = pass.last_intent().sql().statements(index->to_number<int>()).subject();
  auto& notes = pass.context.notes;
  if (!subject.empty() && seq_in(find(notes, kBlamedNote)) != pass.last.seq) {
    notes[kBlamedNote] = pass.last.seq;
    auto subjects = object_of(member(find(notes, kRefusedNote), "subjects"));
    subjects[subject] = pass.last.fault.message;
    notes[kRefusedNote] = {{"subjects", std::move(subjects)}, {"seq", pass.object.state.write().seq()}};
  }
  return !subject.empty();
}

std::map<std::string, std::string> standing_refusals(Pass& pass) {
  auto& notes = pass.context.notes;
  const auto* note = find(notes, kRefusedNote);
  const auto* ended = member(note, "ended");
  if (seq_in(member(note, "seq")) < pass.context.asked_seq || (ended && seq_in(ended) < pass.sighting().seq))
    notes.erase(kRefusedNote);
  std::map<std::string, std::string> refusals;
  for (const auto& entry : object_of(member(find(notes, kRefusedNote), "subjects")))
    refusals.emplace(entry.key(), text_of(&entry.value()));
  return refusals;
}

void end_round_of_refusals(Pass& pass) {
  if (auto* note = pass.context.notes.if_contains(kRefusedNote)) note->as_object()["ended"] = pass.sighting().seq;
}

}  // namespace kedge::postgres
