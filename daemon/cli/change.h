#pragma once

#include <optional>

#include "daemon/cli/client.h"
#include "daemon/cli/sources.h"

namespace kedge {

// Reads what -f names, and prints what is wrong. To name nothing at all is wrong too.
std::optional<Sources> read_sources(const Arguments& arguments);

// The body for /apply, /plan or /delete.
json::object request_for(const Sources& sources, const Arguments& arguments);

// Prints why the daemon refused, and returns the exit status.
int fail_with(const Client::Refusal& refusal, Sources& sources);

// A request about KIND NAME, if they were given.
json::object named_object(const Arguments& arguments);

}  // namespace kedge
