#include "daemon/shell/take_inventory.h"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include "daemon/shell/clock.h"
#include "daemon/shell/transport.h"

namespace kedge {

std::expected<void, std::string> take_inventory(const Config& config, Inventory& inventory) {
  constexpr std::int64_t kLongestSleepMs = 1'000;
  Clock clock;
  boost::asio::io_context io(1);
  const auto is_awaited = boost::asio::make_work_guard(io);
  const auto transport = Transport::open(io, config);
  if (!transport) return std::unexpected(transport.error());
  for (;;) {
    const auto now_ms = clock.now_ms();
    auto output = inventory.poll(now_ms);
    if (inventory.is_done()) return {};
    for (auto& call : output.calls) {
      const auto id = call.id;
      (*transport)->send(std::move(call), [&, id](CallResult result) {
        inventory.answer(id, std::move(result), clock.now_ms());
      });
    }
    io.run_one_for(std::chrono::milliseconds(std::clamp<std::int64_t>(output.wake_ms - now_ms, 1, kLongestSleepMs)));
  }
}

}  // namespace kedge
