#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "daemon/net/http.h"
#include "tests/simulation/simulator/chance.h"

namespace kedge::simulator {

// What can go wrong with one call.
struct Mishap {
  enum class Hits { kAny, kReads, kWrites };
  enum class Way {
    kTurnedAway,  // It has no effect.
    kLands,       // It has its effect, and the answer is replaced.
    kLandsLate,   // kedge has the answer first.
    kSlow,        // The answer is held back.
    kOrdered,     // The sandbox brings it about.
  };
  static constexpr int kNotSent = -1;
  static constexpr int kLost = 0;

  std::string_view name;
  Hits hits = Hits::kAny;
  Way way = Way::kTurnedAway;
  int status = kLost;
  std::string_view rpc_status;  // empty for a page in HTML
  std::string_view reason;
  bool can_last = false;  // It may go on for a while, for every call to the service.
  std::string_view order;

  // What kedge gets in place of the cloud's answer.
  HttpResult answer(const HttpRequest& request, Lot& lot) const;
};

std::span<const Mishap> mishaps();

}  // namespace kedge::simulator
