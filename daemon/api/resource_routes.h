#pragma once

#include "daemon/api/exchange.h"

namespace kedge {

// /api/v1/... and /apis/GROUP/VERSION/...: get, list, create, replace and delete.
HttpResponse resource_route(Backend& backend, const ApiRequest& request);

}  // namespace kedge
