#pragma once

#include <string>
#include <vector>

#include "daemon/cli/commands.h"

// The commands for moving an estate in.
namespace kedge {

struct ExportArguments {
  std::vector<std::string> kinds;
  std::vector<std::string> locations;
};

int run_drift(const Arguments& arguments);
int run_sync(const Arguments& arguments);
int run_export(const Arguments& arguments, const ExportArguments& own);

}  // namespace kedge
