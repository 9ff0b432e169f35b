#pragma once

#include <chrono>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/auth/token_cache.h"
#include "daemon/net/http.h"

// Reads what token services answer. No failure is kLost: the call that needed the token has not been sent.
namespace kedge::auth {

// What was sent, and must not come back in an error.
using Secrets = std::vector<std::string>;

// The body of a 2xx.
std::expected<std::string, CallFailure> accepted_body(const HttpResult& result, const Secrets& secrets);

// OAuth's access_token and expires_in.
GrantResult read_oauth_answer(const HttpResult& result, const Secrets& secrets);

// IAM's accessToken and expireTime.
GrantResult read_iam_answer(const HttpResult& result, const Secrets& secrets, std::chrono::seconds asked_for,
                            std::chrono::system_clock::time_point now);

// Puts "`context`: " before a failure's message.
Granted with_context(std::string context, Granted done);

}  // namespace kedge::auth
