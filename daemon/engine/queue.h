#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "daemon/engine/budgets.h"

namespace kedge {

enum class Urgency {
  kContinuing,  // the next call of work that is under way
  kAsked,
  kRoutine,
};

// Who may make a call next. It holds keys, each at most once. A turn is a place among the calls in flight and one call
// of the lane's budget.
class Queue {
 public:
  static constexpr std::size_t kMostInLane = 128;  // while no more are in flight in all; else half
  static constexpr std::size_t kMostInFlight = 256;
  // A service may have this many whatever the others hold, so that a silent one stalls no other.
  static constexpr std::size_t kReservedForService = 16;
  static constexpr unsigned kAskedPerRoutine = 4;

  struct Turn {
    std::string key;
    Lane lane;
    Urgency urgency;
  };

  explicit Queue(Budgets& budgets) : budgets_(budgets) {}

  // Gives the key a turn now, or else a place in line.
  bool request(const std::string& key, const Lane& lane, Urgency urgency, std::int64_t now_ms);
  void withdraw(const std::string& key);
  std::optional<Turn> next(std::int64_t now_ms, bool with_routine = true);

  // A turn whose call was paid for earlier.
  void resume(const Lane& lane);
  void finish(const Lane& lane);

  // When a budget will let someone in line go.
  std::int64_t wake_ms(std::int64_t now_ms);
  std::size_t depth(Urgency urgency) const;

 private:
  using Keys = std::list<std::string>;
  struct Line {
    Lane lane;
    std::array<Keys, 3> waiting;  // by urgency
    std::size_t in_flight = 0;
    unsigned asked_in_a_row = 0;

    Keys& of(Urgency urgency) { return waiting.at(static_cast<std::size_t>(urgency)); }
    bool is_empty() const { return waiting[0].empty() && waiting[1].empty() && waiting[2].empty(); }
    Urgency next_urgency(bool with_routine);
  };

  bool has_room(const Line& line) const;
  bool take_turn(Line& line, std::int64_t now_ms);

  Budgets& budgets_;
  std::map<std::string, Line> lines_;
  std::unordered_map<std::string, std::pair<Keys*, Keys::iterator>> places_;
  std::string last_served_;
  std::size_t in_flight_ = 0;
  std::map<std::string, std::size_t> in_flight_to_;  // by service
};

}  // namespace kedge
