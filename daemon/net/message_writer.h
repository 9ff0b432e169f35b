#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "daemon/net/http.h"
#include "daemon/net/url.h"

// Turns messages into bytes. The framing is always ours: a caller's Content-Length or Transfer-Encoding is left out.
namespace kedge::net {

// Fails on a method or header that could break out of its line. The error never quotes a header's value.
std::expected<std::string, std::string> write_request(const HttpRequest& request, const Url& url,
                                                      std::string_view user_agent);

struct ResponseFraming {
  bool head_only = false;
  bool keep_alive = false;
  bool http_1_0 = false;
};

// A response with a status or header that cannot be written becomes a 500.
std::string write_response(const HttpResponse& response, ResponseFraming framing);

}  // namespace kedge::net
