#include "daemon/auth/token_cache.h"

#include <algorithm>
#include <utility>

namespace kedge::auth {
namespace {

using std::chrono::milliseconds;

// The metadata server hands out the same token until about four minutes are left, so asking sooner gains nothing.
constexpr milliseconds kRefreshAhead = std::chrono::seconds(225);
// A token has to outlive the journey of the call that carries it.
constexpr milliseconds kExpiryMargin = std::chrono::seconds(10);
constexpr milliseconds kFirstPause = std::chrono::seconds(1);
constexpr milliseconds kLongestPause = std::chrono::seconds(30);
constexpr milliseconds kRejectionWindow = std::chrono::minutes(1);
constexpr int kMaxRejectionsPerWindow = 3;

}  // namespace

TokenCache::TokenCache(Fetch fetch, WallClock clock) : fetch_(std::move(fetch)), clock_(std::move(clock)) {}

void TokenCache::get(Done done) {
  const auto alive = shared_from_this();  // A callback may drop the owner's hold while `fetch_` is running.
  const Time now = clock_();
  const bool may_fetch = !fetching_ && !pause_.covers(now);
  if (usable_.covers(now)) {
    if (may_fetch && !fresh_.covers(now)) refresh(now);
    return done(token_);
  }
  if (!fetching_ && !may_fetch) return done(std::unexpected(failure_));
  waiting_.push_back(std::move(done));
  if (may_fetch) refresh(now);
}

void TokenCache::reject(std::string_view token) {
  const Time now = clock_();
  if (token != token_ || !usable_.covers(now)) return;
  if (!rejection_window_.covers(now)) {
    rejection_window_ = {now, kRejectionWindow};
    rejections_ = 0;
  }
  // One API that refuses every token must not cost a refresh per call, nor hold up the calls to other APIs.
  if (rejections_ == kMaxRejectionsPerWindow) return;
  ++rejections_;
  usable_ = {};
}

void TokenCache::refresh(Time now) {
  fetching_ = true;
  fetch_([weak = weak_from_this(), now](const GrantResult& grant) {
    std::vector<Done> waiting;
    if (const auto self = weak.lock()) {
      self->record(grant, now);
      waiting.swap(self->waiting_);
    }
    const Result result = grant ? Result(grant->token) : std::unexpected(grant.error());
    for (const Done& done : waiting) {
      if (!weak.expired()) done(result);
    }
  });
}

void TokenCache::record(const GrantResult& grant, Time asked) {
  fetching_ = false;
  if (!grant) {
    failure_ = grant.error();
    pause_ = {clock_(), std::clamp(2 * pause_.length, kFirstPause, kLongestPause)};
    return;
  }
  const milliseconds lifetime = grant->lifetime;
  token_ = grant->token;
  fresh_ = {asked, lifetime - std::min(kRefreshAhead, lifetime / 2)};
  usable_ = {asked, lifetime - std::min(kExpiryMargin, lifetime / 4)};
  pause_ = {};
}

}  // namespace kedge::auth
