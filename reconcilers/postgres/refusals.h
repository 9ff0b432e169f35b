#pragma once

#include <map>
#include <string>
#include <vector>

#include "reconcilers/core/pass.h"
#include "reconcilers/postgres/role_edits.h"

// One statement that the server refuses fails its whole transaction. Its subject is then left out until all else is
// written, and is tried again after the next read. The notes keep those subjects.
namespace kedge::postgres {

// Notes what the last write was refused for. Returns whether one subject is to blame, so that the rest need not wait.
bool note_refusal(Pass& pass);
// The same for each GRANT or REVOKE that has just succeeded, and is due again.
bool note_futile_statements(Pass& pass, const std::vector<RoleEdit>& edits);

// By subject. Call it once the roles have been read.
std::map<std::string, Obstacle> standing_refusals(Pass& pass);

// Nothing else is left to write.
void end_round_of_refusals(Pass& pass);

}  // namespace kedge::postgres
