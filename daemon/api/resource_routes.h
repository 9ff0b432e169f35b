#pragma once

#include "daemon/api/exchange.h"

namespace kedge {

// /api/v1/... and /apis/GROUP/VERSION/..., and the routes that describe them.
void resource_route(Backend& backend, const ApiRequest& request, const Reply& reply);

}  // namespace kedge
