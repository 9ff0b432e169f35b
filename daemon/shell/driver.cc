#include "daemon/shell/driver.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>

namespace kedge {
namespace {

namespace asio = boost::asio;

// So that a jump of the system's clock is noticed.
constexpr std::int64_t kLongestSleepMs = 60'000;
// The answers to resyncs may come by the hundred. A change takes about ten polls to become a write, and waits for only
// so many of them in each.
constexpr std::size_t kRoutineAnswersPerPoll = 2;

// Its handlers keep it alive, and with it whatever its hooks hold.
class AsioDriver : public Driver, public std::enable_shared_from_this<AsioDriver> {
 public:
  AsioDriver(asio::io_context& io, Engine& engine, Transport& transport, Clock& clock, Hooks hooks)
      : io_(io), timer_(io), engine_(engine), transport_(transport), clock_(clock), hooks_(std::move(hooks)) {}

  void wake() override {
    if (!std::exchange(is_woken_, true)) asio::post(io_, [self = shared_from_this()] { self->poll(); });
  }

  void retire() override {
    is_retired_ = true;
    timer_.cancel();
  }

 private:
  using Answers = std::deque<std::pair<std::uint64_t, CallResult>>;  // by their calls' ids

  void poll() {
    if (is_retired_) return;
    is_woken_ = false;
    hand_over(answers_, answers_.size());
    hand_over(routine_answers_, engine_.is_stopping() ? routine_answers_.size() : kRoutineAnswersPerPoll);
    const auto now_ms = clock_.now_ms();
    auto output = engine_.poll(now_ms);
    if (output.commit) hooks_.store(std::move(*output.commit));
    for (auto& call : output.calls) {
      const auto answer = [self = shared_from_this(), id = call.id, is_routine = call.is_routine](CallResult result) {
        if (self->is_retired_) return;
        (is_routine ? self->routine_answers_ : self->answers_).emplace_back(id, std::move(result));
        self->wake();
      };
      transport_.send(std::move(call), answer, [self = shared_from_this()] { return !self->is_retired_; });
    }
    sleep_until(routine_answers_.empty() ? output.wake_ms : now_ms, now_ms);
    hooks_.polled();
  }

  // Decisions take less time in a row than by turns with the sockets' work.
  void hand_over(Answers& answers, std::size_t most) {
    for (; most > 0 && !answers.empty(); --most, answers.pop_front())
      engine_.answer(answers.front().first, std::move(answers.front().second), clock_.now_ms());
  }

  void sleep_until(std::int64_t wake_ms, std::int64_t now_ms) {
    if (wake_ms <= now_ms) return wake();
    if (std::exchange(timer_ms_, wake_ms) == wake_ms) return;
    timer_.cancel();
    if (wake_ms == kNever) return;
    timer_.expires_after(std::chrono::milliseconds(std::min(wake_ms - now_ms, kLongestSleepMs)));
    timer_.async_wait([self = shared_from_this()](const boost::system::error_code& cancelled) {
      if (cancelled) return;
      self->timer_ms_ = kNever;
      self->wake();
    });
  }

  asio::io_context& io_;
  asio::steady_timer timer_;
  Engine& engine_;
  Transport& transport_;
  Clock& clock_;
  Hooks hooks_;
  Answers answers_;
  Answers routine_answers_;
  std::int64_t timer_ms_ = kNever;
  bool is_woken_ = false;
  bool is_retired_ = false;
};

}  // namespace

std::shared_ptr<Driver> Driver::make(asio::io_context& io, Engine& engine, Transport& transport, Clock& clock,
                                     Hooks hooks) {
  return std::make_shared<AsioDriver>(io, engine, transport, clock, std::move(hooks));
}

void run_plan(asio::io_context& io, std::shared_ptr<Plan> plan, Transport& transport, Clock& clock,
              std::function<void(json::object)> then) {
  auto& engine = plan->engine();
  auto finish = [plan = std::move(plan), then = std::move(then)]() mutable {
    if (then && plan->engine().is_idle()) std::exchange(then, nullptr)(plan->result());
  };
  Driver::make(io, engine, transport, clock, {.polled = std::move(finish)})->wake();
}

std::expected<json::object, std::string> plan_directly(const Config& config, const Catalog& catalog,
                                                       Submission submission, std::vector<Manifest> base,
                                                       std::vector<Manifest> context) {
  const auto vault = Vault::ephemeral();
  Budgets budgets(config.budgets);
  Clock clock;
  asio::io_context io(1);
  const auto transport = Transport::open(io, config);
  if (!transport) return std::unexpected(transport.error());
  auto plan = std::make_shared<Plan>(nullptr, catalog, config.settings, vault, budgets);
  if (auto past = plan->assume(std::move(base), std::move(context), submission, clock.now_ms()); !past) {
    return std::unexpected("in --base or --context: " + past.error());
  }
  plan->submit(std::move(submission), clock.now_ms());
  json::object result;
  run_plan(io, std::move(plan), **transport, clock, [&](json::object done) {
    result = std::move(done);
    io.stop();
  });
  io.run();
  return result;
}

}  // namespace kedge
