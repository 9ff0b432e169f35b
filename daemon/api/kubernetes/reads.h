#pragma once

#include "daemon/api/exchange.h"
#include "daemon/api/kubernetes/resources.h"

namespace kedge::kubernetes {

// A GET: one object, a list or a page of it, or a watch.
HttpResponse read(Backend& backend, const ApiRequest& request, const Address& address);

}  // namespace kedge::kubernetes
