#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace kedge {

// Unix time that never goes back. When the system's clock does, this one keeps counting from where it was, so that no
// timer stalls.
class Clock {
 public:
  explicit Clock(std::int64_t not_before_ms = 0, std::int64_t steady_ms = read<std::chrono::steady_clock>())
      : offset_ms_(not_before_ms - steady_ms) {}

  std::int64_t now_ms() { return at(read<std::chrono::steady_clock>(), read<std::chrono::system_clock>()); }

  // The time, given what the machine's two clocks show.
  std::int64_t at(std::int64_t steady_ms, std::int64_t system_ms) {
    offset_ms_ = std::max(offset_ms_, system_ms - steady_ms);
    return steady_ms + offset_ms_;
  }

 private:
  template <class Source>
  static std::int64_t read() {
    return std::chrono::duration_cast<std::chrono::milliseconds>(Source::now().time_since_epoch()).count();
  }

  std::int64_t offset_ms_;
};

}  // namespace kedge
