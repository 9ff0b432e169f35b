#pragma once

#include <optional>
#include <string>

#include "daemon/api/exchange.h"

namespace kedge::kubernetes {

// What is at "openapi/v2", "openapi/v3" or below that; nothing for any other path.
std::optional<HttpResponse> describe_api(const Catalog& catalog, const std::string& path, const ApiRequest& request);

}  // namespace kedge::kubernetes
