#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "daemon/net/http.h"

// An endpoint is one base URL that stands in for all of Google's hosts: --endpoint.
namespace kedge {

// Accepts http(s)://host[:port] with at most a trailing slash, and plain HTTP for loopback only.
std::expected<void, std::string> check_endpoint(std::string_view endpoint);

// Whether a call to this URL may carry a token: HTTPS to a host under googleapis.com, with a path that no server would
// shorten. It is asked before `redirect_to`, so an endpoint sees only what Google would.
std::expected<void, std::string> check_destination(std::string_view text);

bool is_plain_http(std::string_view endpoint);

// Replaces the URL's scheme and authority, keeps its path and query, and names the real service in a Host header.
// An empty endpoint changes nothing.
HttpRequest redirect_to(std::string_view endpoint, HttpRequest request);

}  // namespace kedge
