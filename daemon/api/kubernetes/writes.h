#pragma once

#include "daemon/api/exchange.h"
#include "daemon/api/kubernetes/resources.h"

namespace kedge::kubernetes {

// A POST, a PUT or a PATCH. Each comes to one whole manifest, which is admitted as those of `kedge apply` are.
HttpResponse write(Backend& backend, const ApiRequest& request, const Address& address);

// The last-applied annotation as this client is to see it. Where another tool applied the last file, `kubectl apply`
// and `kubectl diff` are given that one, so that they remove, and show, what theirs no longer has.
std::string last_applied_for(const ApiRequest& request, const Object& object);

}  // namespace kedge::kubernetes
