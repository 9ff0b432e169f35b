#pragma once

#include "daemon/cli/commands.h"

namespace kedge {

int run_doctor(const Arguments& arguments);

}  // namespace kedge
