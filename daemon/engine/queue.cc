#include "daemon/engine/queue.h"

#include <algorithm>

#include "reconcilers/core/step.h"

namespace kedge {

Urgency Queue::Line::next_urgency(bool with_routine) {
  if (!of(Urgency::kContinuing).empty()) return Urgency::kContinuing;
  const bool routine_is_due = with_routine && asked_in_a_row >= kAskedPerRoutine && !of(Urgency::kRoutine).empty();
  return routine_is_due || of(Urgency::kAsked).empty() ? Urgency::kRoutine : Urgency::kAsked;
}

bool Queue::has_room(const Line& line) const {
  if (line.in_flight >= (in_flight_ < kMostInLane ? kMostInLane : kMostInLane / 2)) return false;
  if (in_flight_ < kMostInFlight) return true;
  const auto service = in_flight_to_.find(line.lane.service());
  return service == in_flight_to_.end() || service->second < kReservedForService;
}

bool Queue::take_turn(Line& line, std::int64_t now_ms) {
  if (!has_room(line) || budgets_.ready_ms(line.lane, now_ms) > now_ms) return false;
  budgets_.spend(line.lane);
  resume(line.lane);
  return true;
}

bool Queue::request(const std::string& key, const Lane& lane, Urgency urgency, std::int64_t now_ms) {
  auto& line = lines_.try_emplace(lane.name, Line{lane}).first->second;
  auto& keys = line.of(urgency);
  if (const auto place = places_.find(key); place != places_.end()) {
    // It keeps a place that is as good.
    for (const auto* better = line.waiting.data(); better <= &keys; ++better) {
      if (place->second.first == better) return false;
    }
  }
  withdraw(key);
  const bool is_first = urgency == Urgency::kContinuing ? keys.empty() : line.is_empty();
  if (is_first && take_turn(line, now_ms)) return true;
  places_[key] = {&keys, keys.insert(keys.end(), key)};
  return false;
}

void Queue::withdraw(const std::string& key) {
  const auto place = places_.find(key);
  if (place == places_.end()) return;
  place->second.first->erase(place->second.second);
  places_.erase(place);
}

std::optional<Queue::Turn> Queue::next(std::int64_t now_ms, bool with_routine) {
  // The lanes take turns, since they share the bound on calls in flight.
  auto at = lines_.upper_bound(last_served_);
  for (std::size_t tried = 0; tried < lines_.size(); ++tried, ++at) {
    if (at == lines_.end()) at = lines_.begin();
    auto& line = at->second;
    if (line.is_empty()) continue;
    const auto urgency = line.next_urgency(with_routine);
    if ((urgency == Urgency::kRoutine && !with_routine) || !take_turn(line, now_ms)) continue;
    if (urgency != Urgency::kContinuing) line.asked_in_a_row = urgency == Urgency::kAsked ? line.asked_in_a_row + 1 : 0;
    Turn turn{line.of(urgency).front(), line.lane, urgency};
    withdraw(turn.key);
    // Or the same lanes could have all the routine turns of each poll.
    if (with_routine) last_served_ = at->first;
    return turn;
  }
  return std::nullopt;
}

void Queue::resume(const Lane& lane) {
  ++lines_.at(lane.name).in_flight;
  ++in_flight_;
  ++in_flight_to_[lane.service()];
}

void Queue::finish(const Lane& lane) {
  --lines_.at(lane.name).in_flight;
  --in_flight_;
  --in_flight_to_[lane.service()];
}

std::int64_t Queue::wake_ms(std::int64_t now_ms) {
  auto soonest = kNever;
  for (const auto& [name, line] : lines_) {
    if (!line.is_empty() && has_room(line)) soonest = std::min(soonest, budgets_.ready_ms(line.lane, now_ms));
  }
  return soonest;
}

std::size_t Queue::depth(Urgency urgency) const {
  std::size_t total = 0;
  for (const auto& [name, line] : lines_) total += line.waiting.at(static_cast<std::size_t>(urgency)).size();
  return total;
}

}  // namespace kedge
