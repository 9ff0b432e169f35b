#pragma once

#include <expected>
#include <string>

#include "daemon/auth/credentials.h"
#include "daemon/auth/tokens.h"

namespace kedge::auth {

// The first source that is set decides. If it is bad, that is an error: falling back would change who kedge acts as.
std::expected<Credentials, std::string> find_credentials(const AuthOptions& options);

// The option, else the environment's, else that of the credentials; it may be empty.
std::expected<std::string, std::string> find_quota_project(const AuthOptions& options, const Credentials& credentials);

}  // namespace kedge::auth
