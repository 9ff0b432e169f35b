#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "proto/state.pb.h"
#include "reconcilers/core/state.h"

namespace kedge {

// The object that an event is about, on either side of it.
struct Folded {
  std::optional<pb::ObjectState> before;
  std::optional<pb::ObjectState> after;
};

// Records the event's facts. It knows no kind, and must mean the same in every release.
// `current` saves reading the object again, for a caller that has just done so.
Folded fold(State& state, const pb::Event& event, std::optional<pb::ObjectState> current = std::nullopt);

// Gives the event the next number, and a time that is not before the last one's.
void stamp(pb::Event& event, const State& state, std::int64_t now_ms);

const pb::Reading* reading_in(const pb::ObjectState& object, std::string_view slot);

inline bool is_success(const pb::HttpAnswer& answer) { return answer.status() / 100 == 2; }
inline bool has_open_intent(const pb::ObjectState& object) {
  return object.has_write() && !object.write().has_answer();
}

}  // namespace kedge
