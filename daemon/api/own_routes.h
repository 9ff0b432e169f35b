#pragma once

#include "daemon/api/exchange.h"

namespace kedge {

// /kedge/v1/...: what Kubernetes has no route for.
void own_route(Backend& backend, const ApiRequest& request, const Reply& reply);

// The body of /kedge/v1/kinds.
json::object kinds_view(const Catalog& catalog);

}  // namespace kedge
