#pragma once

#include <chrono>
#include <expected>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/net/http.h"

namespace kedge::auth {

using WallClock = std::function<std::chrono::system_clock::time_point()>;

struct Grant {
  std::string token;
  std::chrono::seconds lifetime{};
};

using GrantResult = std::expected<Grant, CallFailure>;
using Granted = std::function<void(GrantResult)>;
// Asks for a new token and calls back once, possibly at once.
using Fetch = std::function<void(Granted)>;

// The current token of one identity. It has no timer: use near the end of a token's life is what starts a refresh.
class TokenCache : public std::enable_shared_from_this<TokenCache> {
 public:
  using Result = std::expected<std::string, CallFailure>;
  using Done = std::function<void(const Result&)>;

  TokenCache(Fetch fetch, WallClock clock);

  // Waits only if there is no usable token. `done` may destroy the cache, and those who still wait are then dropped.
  void get(Done done);

  // Forgets `token` if it is the current one.
  void reject(std::string_view token);

 private:
  using Time = std::chrono::system_clock::time_point;

  // A stretch of time. It has a start so that a clock which is set back ends it, and does not prolong it.
  struct Period {
    Time start;
    std::chrono::milliseconds length{};
    bool covers(Time now) const { return now >= start && now < start + length; }
  };

  void refresh(Time now);
  void record(const GrantResult& grant, Time asked);

  Fetch fetch_;
  WallClock clock_;
  std::string token_;
  Period fresh_;
  Period usable_;
  bool fetching_ = false;
  std::vector<Done> waiting_;
  CallFailure failure_;
  Period pause_;
  Period rejection_window_;
  int rejections_ = 0;
};

}  // namespace kedge::auth
