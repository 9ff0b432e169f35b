#pragma once

#include <vector>

#include "reconcilers/postgres/role_edits.h"

namespace kedge::postgres {

// The edits as writes, each of them one transaction. What takes access away goes first and by itself, so that no
// trouble with a newcomer holds it up.
std::vector<pb::Intent> transactions_for(const std::vector<RoleEdit>& edits, const pb::SqlCall& connection);

// "1 role", "2 roles"
std::string count_of_roles(std::size_t count);

}  // namespace kedge::postgres
