#pragma once

#include <string>

#include "daemon/cli/commands.h"
#include "reconcilers/schema/json.h"

namespace kedge {

// The flags that only `kedge history` has.
struct HistoryFlags {
  std::string since;
  std::string until;
  bool all = false;
  bool html = false;
};

int run_history(const Arguments& arguments, const HistoryFlags& flags);

// One HTML page that needs nothing else, from what `-o json` prints.
std::string history_html(const json::object& history);

}  // namespace kedge
