#include "daemon/api/watches.h"

#include <chrono>
#include <map>

#include "daemon/api/kubernetes/watcher.h"
#include "daemon/api/kubernetes/window.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

using kubernetes::Watcher;

constexpr std::int64_t kKeptMs = limits::kWatchWindowSeconds * 1000;
constexpr std::int64_t kBookmarkMs = 60'000;
// More watchers than this are told in rounds. While the engine is at work, a round is short, and a rest follows that
// is many times as long, so that they take a small share of the thread. They catch up once it is quiet.
constexpr std::size_t kWatchersToldAtOnce = 8;
constexpr std::size_t kShortRoundBytes = std::size_t{128} << 10;
constexpr int kRestPerRound = 15;
constexpr std::int64_t kQuietMs = 50;

}  // namespace

Watches::Watches() : window_(std::make_unique<kubernetes::Window>()) {}
Watches::~Watches() = default;

void Watches::begin(const Engine& engine) {
  const auto& state = engine.world().state;
  const auto version = resource_version_at(state, state.head());
  version_offset_ = version - state.head().seq();
  window_->clear(version);
  watchers_.clear();
}

void Watches::folded(const pb::Event& event, const Folded& object) {
  const auto& [before, after] = object;
  const bool is_change = before && after ? before->resource_version() != after->resource_version() : before || after;
  if (!is_change) return;
  const auto version = event.seq() + version_offset_;
  if (keeps_until_ms_ == 0) return window_->clear(version);
  if (Key::parse(event.key()).kind != kPolicyKind) window_->add(version, event, object);
}

void Watches::synced(const Engine& engine) {
  if (!watchers_.empty()) begin_round(engine, true, engine.world().state.head().time_ms());
}

void Watches::tick(const Engine& engine, std::int64_t now_ms) {
  if (keeps_until_ms_ == 0) return;
  if (!watchers_.empty()) expect(now_ms);
  begin_round(engine, now_ms - engine.world().state.head().time_ms() < kQuietMs, now_ms);
  for (auto& watcher : watchers_) {
    const bool ends = now_ms >= watcher.ends_ms;
    if (watcher.takes_bookmarks && (ends || now_ms - watcher.marked_ms >= kBookmarkMs) &&
        watcher.stream->backlog_bytes() < limits::kWatchBacklogBytes) {
      watcher.stream->write(bookmark_line(watcher.query.form, watcher.version));
      watcher.marked_ms = now_ms;
    }
  }
  std::erase_if(watchers_, [&](const Watcher& watcher) { return now_ms >= watcher.ends_ms; });
  window_->trim(now_ms - kKeptMs);
  if (now_ms < keeps_until_ms_) return;
  window_->trim(kNever);
  keeps_until_ms_ = 0;
}

void Watches::expect(std::int64_t now_ms) { keeps_until_ms_ = now_ms + kKeptMs; }

void Watches::add(const Engine& engine, Watcher watcher, std::int64_t now_ms) {
  watchers_.push_back(std::move(watcher));
  send(engine, watchers_.size() - 1, limits::kWatchBacklogBytes, now_ms);
}

std::size_t Watches::count() const { return watchers_.size(); }

void Watches::begin_round(const Engine& engine, bool is_busy, std::int64_t now_ms) {
  if (!is_busy || watchers_.size() <= kWatchersToldAtOnce) return send(engine, 0, limits::kWatchBacklogBytes, now_ms);
  const auto began = std::chrono::steady_clock::now();
  if (began < rests_until_) return;
  send(engine, 0, kShortRoundBytes, now_ms);
  rests_until_ = began + (std::chrono::steady_clock::now() - began) * kRestPerRound;
}

void Watches::send(const Engine& engine, std::size_t first_watcher, std::size_t most_bytes, std::int64_t now_ms) {
  const auto through = engine.synced_seq() + version_offset_;
  // Watchers that ask for the same from the same place share the work.
  std::map<std::pair<std::string_view, std::uint64_t>, std::optional<kubernetes::Window::Lines>> shared;
  for (auto i = first_watcher; i < watchers_.size(); ++i) {
    auto& watcher = watchers_[i];
    if (!watcher.stream->is_open()) {
      watcher.stream.reset();
      continue;
    }
    const bool is_stalled = watcher.stream->backlog_bytes() >= limits::kWatchBacklogBytes;
    if (is_stalled && watcher.version >= window_->start()) continue;
    const auto [entry, is_new] = shared.try_emplace({watcher.query.signature, watcher.version});
    auto& lines = entry->second;
    if (is_new) lines = window_->lines(engine.world(), watcher.query, watcher.version, through, most_bytes, now_ms);
    if (!lines) {
      std::exchange(watcher.stream, nullptr)->write(kubernetes::expired_line(watcher.version));
      continue;
    }
    watcher.version = lines->version;
    if (!lines->text.empty()) watcher.stream->write(lines->text);
  }
  std::erase_if(watchers_, [](const Watcher& watcher) { return !watcher.stream; });
  window_->trim(0);
}

}  // namespace kedge
