#pragma once

#include <optional>
#include <string>

#include "daemon/net/http.h"
#include "reconcilers/schema/catalog.h"

namespace kedge::kubernetes {

// What is at "version", "api", "apis", a group or one of its versions; nothing for any other path.
std::optional<HttpResponse> discover(const Catalog& catalog, const std::string& path);

}  // namespace kedge::kubernetes
