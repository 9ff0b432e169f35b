#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <future>

#include "daemon/engine/retention.h"

namespace kedge {

// Runs retention's rounds between the daemon's other work, and then has the store give the space back.
class Trimmer {
 public:
  struct Hooks {
    std::function<std::int64_t()> now_ms;
    std::function<bool()> may_step;
    std::function<void()> stepped;
  };

  Trimmer(boost::asio::io_context& io, Engine& engine, Journal& journal, Retention::Bounds bounds, Hooks hooks);
  Trimmer(const Trimmer&) = delete;
  Trimmer& operator=(const Trimmer&) = delete;
  // Once it is gone, nothing of it uses the journal.
  ~Trimmer() { *is_cancelled_ = true; }

 private:
  void after(std::int64_t delay_ms, void (Trimmer::*then)());
  void catch_up();
  void reclaim(bool with_history);
  void begin_round();
  void step();

  Engine& engine_;
  Journal& journal_;
  Retention retention_;
  Retention::Bounds bounds_;
  Hooks hooks_;
  std::int64_t period_ms_;
  std::uint64_t dropped_seq_ = 0;  // before this round
  boost::asio::steady_timer timer_;
  std::shared_ptr<std::atomic<bool>> is_cancelled_ = std::make_shared<std::atomic<bool>>(false);
  std::future<void> reclaiming_;  // Its destructor waits.
};

}  // namespace kedge
