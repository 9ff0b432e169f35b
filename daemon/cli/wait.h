#pragma once

#include <cstdint>

#include "daemon/cli/client.h"

namespace kedge {

enum class Goal { kReady, kGone };

// Shows the objects' progress until all have reached the goal, one cannot, or the time is up. Returns the exit status.
int wait_for(Client& client, const json::array& objects, Goal goal, std::int64_t timeout_ms);

}  // namespace kedge
