#include "daemon/shell/trimmer.h"

#include <algorithm>

#include "daemon/shell/log.h"

namespace kedge {
namespace {

constexpr std::int64_t kShortestPeriodMs = 1'000;
constexpr std::int64_t kLongestPeriodMs = 3'600'000;
constexpr std::int64_t kRoundsPerAge = 10;
constexpr std::int64_t kFirstRoundMs = 60'000;
constexpr std::int64_t kBetweenSlicesMs = 5;

}  // namespace

Trimmer::Trimmer(boost::asio::io_context& io, Engine& engine, Journal& journal, Retention::Bounds bounds, Hooks hooks)
    : journal_(journal),
      retention_(engine, std::bind_front(&Journal::events, &journal)),
      bounds_(bounds),
      hooks_(std::move(hooks)),
      period_ms_(bounds.age_ms == 0 ? kLongestPeriodMs
                                    : std::clamp(bounds.age_ms / kRoundsPerAge, kShortestPeriodMs, kLongestPeriodMs)),
      timer_(io) {
  after(std::min(period_ms_, kFirstRoundMs), &Trimmer::begin_round);
}

void Trimmer::after(std::int64_t delay_ms, void (Trimmer::*then)()) {
  timer_.expires_after(std::chrono::milliseconds(delay_ms));
  // A timer that has already expired cannot be cancelled.
  timer_.async_wait([this, then, is_cancelled = is_cancelled_](const boost::system::error_code&) {
    if (!*is_cancelled) (this->*then)();
  });
}

void Trimmer::begin_round() {
  // Until the last round's space is back, the size says nothing.
  if (reclaiming_.valid() && reclaiming_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return after(period_ms_, &Trimmer::begin_round);
  retention_.begin(bounds_, journal_.size_bytes(), hooks_.now_ms());
  step();
}

void Trimmer::step() {
  if (hooks_.may_step()) {
    retention_.step();
    hooks_.stepped();
  }
  if (retention_.is_at_work()) return after(kBetweenSlicesMs, &Trimmer::step);
  if (!retention_.fault().empty()) log_error("retention keeps old events, since " + retention_.fault());
  if (retention_.has_erased())
    reclaiming_ = std::async(std::launch::async, [this] { journal_.reclaim(*is_cancelled_); });
  after(period_ms_, &Trimmer::begin_round);
}

}  // namespace kedge
