#pragma once

#include "daemon/api/exchange.h"

namespace kedge {

// /kedge/v1/history.
void history_route(Backend& backend, const ApiRequest& request, const Reply& reply);

}  // namespace kedge
