#pragma once

#include <cstdint>

#include "daemon/engine/engine.h"

namespace kedge {

// Tells clients of changes, once those are on the disk.
class Watches {
 public:
  // At the start, and when an outage has dropped what was not synced.
  void begin(const Engine& /*engine*/) {}
  void folded(const pb::Event& /*event*/, const Folded& /*object*/) {}
  void synced(const Engine& /*engine*/) {}
  // Each second.
  void tick(const Engine& /*engine*/, std::int64_t /*now_ms*/) {}
};

}  // namespace kedge
