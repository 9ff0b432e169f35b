#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "daemon/net/http.h"
#include "reconcilers/schema/limits.h"

namespace kedge {

namespace net {
class ServerTls;
}

// Who is at the other end.
struct Peer {
  std::optional<uid_t> uid;  // only on a Unix socket
  std::optional<pid_t> pid;
  std::string certificate;  // under TLS, the fingerprint of one that the server's authority signed
};

struct HttpServerOptions {
  std::size_t max_body_bytes = std::size_t{64} << 20;  // Past it, the answer is 413.
  // Streams may take three quarters of these. One more is answered with 429, and its `more` is not called.
  std::size_t max_connections = 1024;
  // Of all requests that are arriving and responses that are leaving. Past it, the slowest of the large ones are cut.
  std::size_t max_transit_bytes = std::string::npos;
  // For a request to arrive, a response to leave, or any byte of a stream's backlog to leave.
  std::chrono::milliseconds io_timeout = std::chrono::seconds(limits::kTransferSeconds);
  mode_t socket_mode = 0660;

  std::shared_ptr<net::ServerTls> tls;
  // What to answer a peer that is not let in. It is asked before a body is read, and before each piece of a stream.
  std::function<std::optional<HttpResponse>(const Peer&)> refusal;
  // For a handshake, and then for the head of a request that will be refused.
  std::chrono::milliseconds stranger_timeout = std::chrono::seconds(limits::kStrangerSeconds);
};

// HTTP/1.1 with keep-alive. Use it from the thread that runs `io`. Destroying it closes every connection.
class HttpServer {
 public:
  // May be called later, once. std::nullopt closes the connection with no response.
  using Respond = std::function<void(std::optional<HttpResponse>)>;
  using Handler = std::function<void(HttpRequest, const Peer&, Respond)>;
  using Listening = std::expected<std::unique_ptr<HttpServer>, std::string>;

  // `address` is HOST:PORT. With port 0 the kernel picks one.
  static Listening listen_tcp(boost::asio::io_context& io, const std::string& address, Handler handler,
                              HttpServerOptions options = {});
  // Replaces a socket file on which nobody listens, refuses any other file, and removes its own at the end.
  static Listening listen_unix(boost::asio::io_context& io, const std::string& path, Handler handler,
                               HttpServerOptions options = {});

  virtual ~HttpServer() = default;

  // 0 on a Unix socket.
  virtual std::uint16_t port() const = 0;

  // Closes the connections of peers that were let in, and would now be refused.
  virtual void close_refused() = 0;
};

}  // namespace kedge
