#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "daemon/engine/engine.h"

namespace kedge {

namespace kubernetes {
struct Watcher;
class Window;
}  // namespace kubernetes

// Tells clients of changes, once those are on the disk. A watcher is a place in one window of changes that all share,
// so one that stalls holds nothing up.
class Watches {
 public:
  Watches();
  ~Watches();

  // At the start, and when an outage has dropped what was not synced.
  void begin(const Engine& engine);
  void folded(const pb::Event& event, const Folded& object);
  void synced(const Engine& engine);
  // Each second.
  void tick(const Engine& engine, std::int64_t now_ms);

  // Changes are kept only for a while after a client was given a version that it might watch from.
  void expect(std::int64_t now_ms);
  void add(const Engine& engine, kubernetes::Watcher watcher, std::int64_t now_ms);
  std::size_t count() const;

 private:
  void begin_round(const Engine& engine, bool is_busy, std::int64_t now_ms);
  void send(const Engine& engine, std::size_t first_watcher, std::size_t most_bytes, std::int64_t now_ms);

  std::unique_ptr<kubernetes::Window> window_;
  std::vector<kubernetes::Watcher> watchers_;
  std::uint64_t version_offset_ = 0;  // from a sequence number to its resource version
  std::int64_t keeps_until_ms_ = 0;   // 0 while no change is kept
  std::chrono::steady_clock::time_point rests_until_;
};

}  // namespace kedge
