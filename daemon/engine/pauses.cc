// The engine's part in pausing: the events, the writes that have yet to leave, and the end of a timed pause.
#include <algorithm>

#include "daemon/engine/engine.h"
#include "reconcilers/core/pause.h"

namespace kedge {

void Engine::pause(pb::Pause pause, std::int64_t now_ms) {
  pb::Event event;
  event.set_key(pause.object());
  *event.mutable_paused() = pause;
  record(std::move(event), now_ms);
  take_up_pauses();
  for (const auto& object : objects_under(state_, pause)) wake(object.key());

  // An intent that waits for its sync would leave after the pause has been acknowledged.
  std::vector<std::uint64_t> held;
  std::erase_if(unsynced_writes_, [&](const auto& write) {
    const bool is_held = is_made_for(pause, flights_.at(write.second).key);
    if (is_held) held.push_back(write.second);
    return is_held;
  });
  for (const auto id : held) {
    budgets_.release(flights_.at(id).lane, now_ms);
    answer(id, std::unexpected(CallFailure{CallFailure::Kind::kNotSent, "a pause came before it was sent"}), now_ms);
  }
}

void Engine::unpause(const pb::Pause& scope, const std::string& caller, std::int64_t now_ms) {
  pb::Event event;
  event.set_key(scope.object());
  auto& end = *event.mutable_unpaused();
  end.set_caller(caller);
  end.set_object(scope.object());
  end.set_namespace_(scope.namespace_());
  record(std::move(event), now_ms);
  take_up_pauses();
  for (const auto& object : objects_under(state_, scope)) wake(object.key());
}

std::vector<std::string> Engine::unanswered_writes(const pb::Pause& scope) const {
  std::vector<std::string> keys;
  for (const auto& [id, flight] : flights_) {
    if (!flight.read && is_made_for(scope, flight.key)) keys.push_back(flight.key);
  }
  return keys;
}

// The write of a policy may be for any of its grants.
bool Engine::is_made_for(const pb::Pause& scope, const std::string& writer) const {
  if (Key::parse(writer).kind != kPolicyKind) return applies_to(scope, writer);
  return std::ranges::any_of(state_.linked(Link::kRefers, writer),
                             [&](const std::string& grant) { return applies_to(scope, grant); });
}

void Engine::take_up_pauses() {
  pause_ends_ms_ = kNever;
  for (const auto& pause : pauses_in(state_)) {
    if (pause.until_ms() != 0) pause_ends_ms_ = std::min(pause_ends_ms_, pause.until_ms());
  }
}

void Engine::end_timed_pauses(std::int64_t now_ms) {
  if (now_ms < pause_ends_ms_ || stopping_) return;
  for (const auto& pause : pauses_in(state_)) {
    if (pause.until_ms() != 0 && pause.until_ms() <= now_ms) unpause(pause, "", now_ms);
  }
}

}  // namespace kedge
