#pragma once

#include "daemon/cli/flags/command_line.h"

namespace kedge {

void declare_access_commands(CommandLine& line);

}  // namespace kedge
