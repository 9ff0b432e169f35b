#pragma once

#include <functional>
#include <memory>

#include "daemon/engine/plan.h"
#include "daemon/shell/clock.h"
#include "daemon/shell/transport.h"

namespace kedge {

// Joins one engine to the network and the clock.
class Driver {
 public:
  struct Hooks {
    std::function<void(Commit)> store;
    std::function<void()> polled;
  };

  static std::shared_ptr<Driver> make(boost::asio::io_context& io, Engine& engine, Transport& transport, Clock& clock,
                                      Hooks hooks);
  virtual ~Driver() = default;

  // Polls the engine soon. Call it after telling the engine anything.
  virtual void wake() = 0;
  // From now on it touches neither the engine nor its hooks, and drops the calls that have yet to leave and the
  // answers that come.
  virtual void retire() = 0;
};

// Drives the plan to its end, and gives its result.
void run_plan(boost::asio::io_context& io, std::shared_ptr<Plan> plan, Transport& transport, Clock& clock,
              std::function<void(json::object)> then);

// `plan --direct`. The error is about the set-up or the past.
std::expected<json::object, std::string> plan_directly(const Config& config, const Catalog& catalog,
                                                       Submission submission, std::vector<Manifest> base,
                                                       std::vector<Manifest> context);

}  // namespace kedge
