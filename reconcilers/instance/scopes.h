#pragma once

#include <string>

namespace kedge {

// Manifests may give an OAuth scope by gcloud's short name, and the APIs take only URLs.
std::string scope_url(const std::string& scope);

}  // namespace kedge
