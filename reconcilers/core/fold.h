#pragma once

#include <cstdint>
#include <string_view>

#include "proto/state.pb.h"
#include "reconcilers/core/state.h"

namespace kedge {

// Records the event's facts. It knows no kind, and must mean the same in every release.
void fold(State& state, const pb::Event& event);

// The object that an event is about, on either side of it.
struct Folded {
  SharedObject before;
  SharedObject after;
};

// The same, for those who want to know what changed. Both sides are null for an answer, which changes only readings.
Folded fold_and_tell(State& state, const pb::Event& event);

// Gives the event the next number, and a time that is not before the last one's.
void stamp(pb::Event& event, const State& state, std::int64_t now_ms);

const pb::Reading* reading_in(const pb::ObjectState& object, std::string_view slot);

inline constexpr std::string_view kSqlSuccess = "00000";

inline bool is_success(const pb::Reply& reply) { return reply.status() / 100 == 2 || reply.sqlstate() == kSqlSuccess; }
inline bool has_open_intent(const pb::ObjectState& object) {
  return object.has_write() && !object.write().has_answer();
}

}  // namespace kedge
