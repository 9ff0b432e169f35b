#include "daemon/api/watches.h"

#include <map>

#include "daemon/api/kubernetes/watcher.h"
#include "daemon/api/kubernetes/window.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

using kubernetes::Watcher;

constexpr std::int64_t kKeptMs = 300'000;
constexpr std::int64_t kBookmarkMs = 60'000;
// With many watchers, changes wait for the next round, so that writing to them takes a small share of the thread.
constexpr std::size_t kWatchersToldAtOnce = 8;
constexpr std::int64_t kRestMsForEachWatcher = 5;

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
  if (watchers_.empty()) return;
  const auto now_ms = engine.world().state.head().time_ms();
  if (watchers_.size() <= kWatchersToldAtOnce || now_ms >= next_send_ms_) send(engine, 0, now_ms);
}

void Watches::tick(const Engine& engine, std::int64_t now_ms) {
  if (keeps_until_ms_ == 0) return;
  if (!watchers_.empty()) expect(now_ms);
  send(engine, 0, now_ms);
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
  send(engine, watchers_.size() - 1, now_ms);
}

std::size_t Watches::count() const { return watchers_.size(); }

void Watches::send(const Engine& engine, std::size_t first_watcher, std::int64_t now_ms) {
  const auto through = engine.synced_seq() + version_offset_;
  bool has_more = false;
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
    if (is_new) lines = window_->lines(engine.world(), watcher.query, watcher.version, through, now_ms);
    if (!lines) {
      std::exchange(watcher.stream, nullptr)->write(kubernetes::expired_line(watcher.version));
      continue;
    }
    watcher.version = lines->version;
    has_more = has_more || watcher.version < through;
    if (!lines->text.empty()) watcher.stream->write(lines->text);
  }
  std::erase_if(watchers_, [](const Watcher& watcher) { return !watcher.stream; });
  window_->trim(0);
  if (first_watcher == 0) next_send_ms_ = has_more ? now_ms : now_ms + std::ssize(watchers_) * kRestMsForEachWatcher;
}

}  // namespace kedge
