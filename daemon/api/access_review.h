#pragma once

#include "daemon/api/exchange.h"

// SelfSubjectAccessReview, which is what `kubectl auth can-i` sends.
namespace kedge {

bool is_access_review(const ApiRequest& request);
HttpResponse access_review(const Catalog& catalog, const Rights& rights, const ApiRequest& request);

}  // namespace kedge
