#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace kedge {

// Unix time that never goes back. When the system's clock does, this one keeps counting from where it was, so that no
// timer stalls.
class Clock {
 public:
  explicit Clock(std::int64_t not_before_ms = 0) : offset_ms_(not_before_ms - read<std::chrono::steady_clock>()) {}

  std::int64_t now_ms() {
    const auto steady_ms = read<std::chrono::steady_clock>();
    offset_ms_ = std::max(offset_ms_, read<std::chrono::system_clock>() - steady_ms);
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
