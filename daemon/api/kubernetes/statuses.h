#pragma once

#include <vector>

#include "daemon/api/exchange.h"
#include "daemon/api/kubernetes/managers.h"

namespace kedge::kubernetes {

HttpResponse bad_request(std::string_view message);
HttpResponse not_found(const Key& key);
HttpResponse invalid(const Key& key, const Problems& problems);
HttpResponse invalid(const Key& key, std::string path, std::string message);
HttpResponse conflicting(const std::vector<Conflict>& conflicts);

// As headers, which kubectl prints.
void add_warnings(const Problems& problems, HttpResponse& response);

}  // namespace kedge::kubernetes
