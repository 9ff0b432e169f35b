#pragma once

#include "daemon/api/exchange.h"
#include "daemon/api/kubernetes/resources.h"

namespace kedge::kubernetes {

// A DELETE of one object.
HttpResponse remove(Backend& backend, const ApiRequest& request, const Address& address);

}  // namespace kedge::kubernetes
