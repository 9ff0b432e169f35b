#pragma once

#include <map>
#include <string>

#include "reconcilers/core/pass.h"

// One statement that the server refuses fails its whole transaction. Its subject is then left out until all else is
// written, and is tried again at the next resync. The notes keep those subjects.
namespace kedge::postgres {

// Notes what the last write was refused for. Returns whether one subject is to blame, so that the rest need not wait.
bool note_refusal(Pass& pass);

// What the server said, by subject. Call it once the roles have been read.
std::map<std::string, std::string> standing_refusals(Pass& pass);

// Nothing else is left to write.
void end_round_of_refusals(Pass& pass);

}  // namespace kedge::postgres
