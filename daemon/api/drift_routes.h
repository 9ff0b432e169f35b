#pragma once

#include "daemon/api/exchange.h"

// GET drift and POST sync. Each takes a `kind`, a `name` and a `namespace`, and with none is about all objects.
namespace kedge {

void drift_route(Backend& backend, const ApiRequest& request, const Reply& reply);
HttpResponse sync_route(Backend& backend, const ApiRequest& request);

}  // namespace kedge
