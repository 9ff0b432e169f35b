#include "reconcilers/core/doubt.h"

#include <algorithm>

namespace kedge {
namespace {

constexpr std::string_view kDoubtNote = "unanswered";
constexpr std::int64_t kDefaultStaleMs = 10'000;
constexpr std::int64_t kLongestUnseenOperationMs = 300'000;

}  // namespace

std::int64_t stale_read_ms(const Kind& kind) {
  const auto seconds = kind.api().stale_read_seconds();
  return seconds == 0 ? kDefaultStaleMs : std::int64_t{1000} * seconds;
}

std::optional<Doubt> Doubt::take_from(json::object& notes) {
  const auto* note = find(notes, kDoubtNote);
  if (!note) return std::nullopt;
  Doubt doubt{.first_seq = note->at("seq").to_number<std::uint64_t>(),
              .time_ms = note->at("ms").to_number<std::int64_t>(),
              .digest = text_in(note, "digest"),
              .creates = is_true(member(note, "creates")),
              .renewals = note->at("renewals").to_number<std::int64_t>()};
  notes.erase(kDoubtNote);
  return doubt;
}

void Doubt::put_in(json::object& notes) const {
  notes[kDoubtNote] = {
      {"seq", first_seq}, {"ms", time_ms}, {"digest", digest}, {"creates", creates}, {"renewals", renewals}};
}

std::int64_t Doubt::arrived_ms(const Kind& kind) const { return time_ms + stale_read_ms(kind); }

std::int64_t Doubt::ended_ms(const Kind& kind) const {
  const bool has_operations = kind.api().operations() != pb::SYNCHRONOUS;
  return std::max(arrived_ms(kind), has_operations ? time_ms + kLongestUnseenOperationMs : 0);
}

}  // namespace kedge
