#pragma once

#include "daemon/cli/commands.h"

namespace kedge {

// Each returns the exit status.
int run_folder(const Arguments& arguments);
int run_prune(const Arguments& arguments);

}  // namespace kedge
