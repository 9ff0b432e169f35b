#pragma once

#include "daemon/api/api.h"

namespace kedge {

// Logs the pauses that a daemon starts under and, after a restore, what a resume would do.
void log_what_holds(Backend& backend);

}  // namespace kedge
