#include "daemon/shell/trimmer.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/shell/clock.h"
#include "daemon/shell/log.h"
#include "reconcilers/core/status.h"

namespace kedge {
namespace {

constexpr std::int64_t kShortestPeriodMs = 1'000;
constexpr std::int64_t kLongestPeriodMs = 3'600'000;
constexpr std::int64_t kRoundsPerAge = 10;
constexpr std::int64_t kFirstRoundMs = 60'000;
constexpr std::int64_t kBetweenSlicesMs = 5;
constexpr std::int64_t kReclaimPollMs = 100;

}  // namespace

Trimmer::Trimmer(boost::asio::io_context& io, Engine& engine, Journal& journal, Retention::Bounds bounds, Hooks hooks)
    : engine_(engine),
      journal_(journal),
      retention_(engine, std::bind_front(&Journal::events, &journal)),
      bounds_(bounds),
      hooks_(std::move(hooks)),
      period_ms_(bounds.age_ms == 0 ? kLongestPeriodMs
                                    : std::clamp(bounds.age_ms / kRoundsPerAge, kShortestPeriodMs, kLongestPeriodMs)),
      timer_(io) {
  after(std::min(period_ms_, kFirstRoundMs), &Trimmer::catch_up);
}

void Trimmer::after(std::int64_t delay_ms, void (Trimmer::*then)()) {
  timer_.expires_after(std::chrono::milliseconds(delay_ms));
  // A timer that has already expired cannot be cancelled.
  timer_.async_wait([this, then, is_cancelled = is_cancelled_](const boost::system::error_code&) {
    if (!*is_cancelled) (this->*then)();
  });
}

// The last run may have stopped between erasing and reclaiming.
void Trimmer::catch_up() {
  reclaim(bounds_.bytes != 0 && journal_.table_bytes() > bounds_.bytes);
  begin_round();
}

void Trimmer::reclaim(bool with_history) {
  reclaiming_ =
      std::async(std::launch::async, [this, with_history] { journal_.reclaim(with_history, *is_cancelled_); });
}

void Trimmer::begin_round() {
  // Until the last round's space is back, the size says nothing.
  if (reclaiming_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return after(kReclaimPollMs, &Trimmer::begin_round);
  dropped_seq_ = checkpoint_of(engine_.world().state).seq();
  // kedge's clock keeps a jump forward that the system's has taken back.
  retention_.begin(bounds_, journal_.table_bytes(), std::min(hooks_.now_ms(), Clock().now_ms()));
  step();
}

void Trimmer::step() {
  if (hooks_.may_step()) {
    retention_.step();
    hooks_.stepped();
  }
  if (retention_.is_at_work()) return after(kBetweenSlicesMs, &Trimmer::step);
  if (!retention_.fault().empty()) log_error("retention keeps old events, since " + retention_.fault());
  if (const auto kept = checkpoint_of(engine_.world().state); kept.seq() != dropped_seq_) {
    log_info(fmt::format("retention dropped the events {} to {}, up to {}", dropped_seq_ + 1, kept.seq(),
                         time_text(kept.time_ms())));
  }
  if (retention_.has_erased()) reclaim(true);
  after(period_ms_, &Trimmer::begin_round);
}

}  // namespace kedge
