#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "daemon/net/call_failure.h"

namespace boost::asio {
class io_context;
}

namespace kedge {

using Headers = std::vector<std::pair<std::string, std::string>>;

// The first header of that name, in any case; empty if there is none.
std::string_view header(const Headers& headers, std::string_view name);

// The Unix time of a date as headers have it.
std::optional<std::int64_t> parse_http_date(std::string_view text);

struct HttpRequest {
  std::string method;
  std::string url;  // Absolute for a client. A server gets the target as sent: the path and the query.
  Headers headers;
  std::string body;
};

// The rest of a response that leaves piece by piece. Letting go of it ends the response.
class HttpStream {
 public:
  virtual ~HttpStream() = default;
  virtual void write(std::string piece) = 0;
  // False once the peer has gone.
  virtual bool is_open() const = 0;
  // What has been written, and has yet to leave.
  virtual std::size_t backlog_bytes() const = 0;
};

struct HttpResponse {
  int status = 200;
  Headers headers;
  std::string body;
  // Only from a server. If set, `body` is the first piece, and this is called with the stream for the others.
  std::function<void(std::unique_ptr<HttpStream>)> more;
};

using HttpResult = std::expected<HttpResponse, CallFailure>;

}  // namespace kedge
