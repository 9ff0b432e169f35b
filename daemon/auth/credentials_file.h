#pragma once

#include <expected>
#include <string>

#include "daemon/auth/credentials.h"

namespace kedge::auth {

// Reads one of Google's JSON credentials files. The error completes "the file ...", and quotes no secret.
std::expected<Credentials, std::string> read_credentials_file(const std::string& path);
std::expected<Credentials, std::string> parse_credentials(const std::string& text);

}  // namespace kedge::auth
