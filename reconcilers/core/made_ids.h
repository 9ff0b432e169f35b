#pragma once

#include "reconcilers/core/family.h"

namespace kedge {

// For a kind with no code of its own whose ids the server picks. Each create makes another resource, so one that may
// have landed is never simply sent again.
const Family& made_ids_family();

// The id that the answer to the last create, or else its operation, gave the resource; "" if it gave none.
std::string made_id(const Context& context);

// Whether the last create may have made a resource that has not been found since.
bool is_create_in_doubt(const Context& context);

}  // namespace kedge
