#pragma once

#include <functional>

#include "daemon/shell/checks.h"
#include "daemon/shell/config.h"
#include "daemon/shell/needs.h"

// The checks of `kedge doctor` that call the cloud. They change nothing there.
namespace kedge {

// Reach, clock, credentials and permissions, after the checks that were made before. `done` is called later.
void check_cloud(boost::asio::io_context& io, Config config, Needs needs, Checks before,
                 std::function<void(const Checks&)> done);

}  // namespace kedge
