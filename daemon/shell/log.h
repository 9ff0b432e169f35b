#pragma once

#include <string_view>

#include "reconcilers/core/fold.h"

// The daemon's log: one line each on standard error, with a priority for journald where that is listening.
namespace kedge {

void log_info(std::string_view message);
void log_warning(std::string_view message);
void log_error(std::string_view message);

// Logs what an operator would want to hear of: changes by people, writes, drift and failures.
void log_event(const pb::Event& event, const Folded& object);

}  // namespace kedge
