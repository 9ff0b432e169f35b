#pragma once

#include <expected>
#include <optional>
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

// The head of a response of unknown length, after which the connection closes. None if it can have no such body.
std::optional<std::string> write_stream_head(const HttpResponse& response, ResponseFraming framing);
// An empty piece ends the body.
void append_piece(std::string& out, std::string_view piece, ResponseFraming framing);

}  // namespace kedge::net
