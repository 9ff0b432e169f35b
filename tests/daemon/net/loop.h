#pragma once

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <chrono>
#include <functional>
#include <stdexcept>

namespace kedge::test {

// Only a failing test ever waits this long.
inline constexpr std::chrono::seconds kPatience{30};

inline void run_until(boost::asio::io_context& io, const std::function<bool()>& condition) {
  io.restart();
  const auto busy = boost::asio::make_work_guard(io);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (io.run_one_until(deadline) == 0) throw std::runtime_error("what the test waited for did not happen");
  }
}

}  // namespace kedge::test
