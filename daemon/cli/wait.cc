#include "daemon/cli/wait.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <ranges>
#include <set>
#include <thread>

#include "daemon/cli/output.h"
#include "daemon/engine/views.h"
#include "daemon/shell/clock.h"
#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

// With more objects than this, progress is a count.
constexpr std::size_t kMostNarrated = 30;
constexpr std::int64_t kCountEveryMs = 2'000;
// Objects in one request. The daemon does nothing else while it answers.
constexpr std::size_t kFirstAsked = 64;
constexpr std::size_t kMostAsked = 512;
// To ask about all may take at most one part in this many of the daemon's time.
constexpr std::int64_t kRestPerThoroughAsk = 20;

struct Awaited {
  Key key;
  std::string said;  // its last reason and message
};

class Waiter {
 public:
  Waiter(const json::array& objects, Goal goal) : goal_(goal), total_(objects.size()) {
    for (const auto& object : objects) awaited_.push_back({key_of(object)});
  }

  // Asks about all that are awaited or, unless `is_thorough`, only until some turn out to be at work still.
  std::expected<void, Client::Refusal> ask(Client& client, bool is_thorough) {
    std::vector<Awaited> left;
    for (auto most = kFirstAsked; !awaited_.empty() && (is_thorough || left.empty() || !failures_.empty());) {
      const auto count = std::min(most, awaited_.size());
      const auto answer = client.post("progress", request(count));
      if (!answer) return std::unexpected(answer.error());
      const auto& answers = array_of(find(*answer, "objects"));
      for (std::size_t i = 0; i < count; ++i, awaited_.pop_front()) {
        if (!is_over(awaited_.front(), object_of(answers.if_contains(i)))) left.push_back(std::move(awaited_.front()));
      }
      most = std::min(2 * most, kMostAsked);
    }
    awaited_.insert(awaited_.begin(), std::move_iterator(left.begin()), std::move_iterator(left.end()));
    return {};
  }

  bool is_done() const { return awaited_.empty(); }
  bool is_narrated() const { return total_ <= kMostNarrated; }
  const std::vector<std::string>& failures() const { return failures_; }

  std::string count() const {
    return fmt::format("{} of {} {}{}", reached_, total_, goal_ == Goal::kReady ? "ready" : "gone",
                       paused_ == 0 ? "" : fmt::format(", {} paused", paused_));
  }

  void print_awaited() const {
    for (std::size_t i = 0; i < std::min(awaited_.size(), limits::kProblemsShown); ++i) {
      print_progress(
          fmt::format("{}: {}", awaited_[i].key.title(), awaited_[i].said.empty() ? "Pending" : awaited_[i].said));
    }
  }

 private:
  json::object request(std::size_t count) const {
    json::object body;
    auto& objects = body["objects"].emplace_array();
    for (const auto& [key, said] : awaited_ | std::views::take(count)) objects.push_back(key_view(key));
    return body;
  }

  bool is_over(Awaited& object, const json::object& answer) {
    const auto progress = text_at(answer, "progress");
    const bool has_reached = progress == (goal_ == Goal::kReady ? "ready" : "gone");
    const auto reason = text_at(answer, "reason");
    auto said = reason.empty() ? "" : reason + ": " + text_at(answer, "message");
    if (has_reached || progress == "gone") said = progress;
    // What it last said may be about an earlier manifest, until it has come to rest again.
    const bool is_stale = progress == "working" && (reason == "UpToDate" || is_true(find(answer, "lasting")));
    const bool is_paused = progress == "paused" && goal_ == Goal::kReady;
    const bool has_failed = !has_reached && !is_paused && progress != "working" && progress != "ready";
    if (has_failed) {
      failures_.push_back(object.key.title() + ": " + said);
    } else if (!is_stale && std::exchange(object.said, said) != said && is_narrated()) {
      print_progress(object.key.title() + ": " + said);
    }
    if (is_paused && !is_narrated() && pauses_.size() < kMostNarrated && pauses_.insert(said).second)
      print_progress(said);
    reached_ += has_reached ? 1 : 0;
    paused_ += is_paused ? 1 : 0;
    return has_reached || is_paused || has_failed;
  }

  Goal goal_;
  std::size_t total_;
  std::size_t reached_ = 0;
  std::size_t paused_ = 0;
  std::deque<Awaited> awaited_;
  std::vector<std::string> failures_;
  std::set<std::string> pauses_;  // that have been told of
};

}  // namespace

int wait_for(Client& client, const json::array& objects, Goal goal, std::int64_t timeout_ms) {
  Clock clock;
  const auto began_ms = clock.now_ms();
  auto counted_ms = began_ms;
  auto thorough_ms = began_ms + kCountEveryMs;
  for (Waiter waiter(objects, goal);;) {
    const auto asked_ms = clock.now_ms();
    const bool is_late = asked_ms - began_ms >= timeout_ms;
    const bool is_thorough = is_late || asked_ms >= thorough_ms;
    if (const auto asked = waiter.ask(client, is_thorough); !asked)
      return fail(asked.error().message + "\nThe change is stored, and goes on when the daemon does.");
    const auto now_ms = clock.now_ms();
    if (is_thorough) thorough_ms = now_ms + std::max(kCountEveryMs, kRestPerThoroughAsk * (now_ms - asked_ms));
    if (const auto& failures = waiter.failures(); !failures.empty()) {
      for (std::size_t i = 0; i < std::min(failures.size(), limits::kProblemsShown); ++i) print_progress(failures[i]);
      return fail(fmt::format("{} cannot go on without you ({})", count_of(failures.size(), "object"), waiter.count()));
    }
    if (waiter.is_done()) {
      print_progress(waiter.count());
      return kSuccess;
    }
    if (is_late) {
      waiter.print_awaited();
      return fail(fmt::format("timed out with {}; the daemon goes on", waiter.count()));
    }
    if (is_thorough && !waiter.is_narrated() && now_ms - counted_ms >= kCountEveryMs) {
      counted_ms = now_ms;
      print_progress(waiter.count());
    }
    const auto pause_ms = std::clamp<std::int64_t>((now_ms - began_ms) / 50, 10, 500);
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(pause_ms, began_ms + timeout_ms - now_ms)));
  }
}

}  // namespace kedge
