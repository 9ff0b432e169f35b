#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <chrono>
#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/net/connection.h"
#include "daemon/net/url.h"

namespace kedge::net {

// How to reach a URL.
struct Route {
  Url origin;
  std::optional<Url> proxy;
  std::string unix_socket;
  SSL_CTX* tls = nullptr;
};

// Opens one connection: resolves, connects, tunnels and shakes hands. It sends no part of a request, so its failures
// are never kLost.
class Dial : public std::enable_shared_from_this<Dial> {
 public:
  using Done = std::function<void(std::expected<std::shared_ptr<Connection>, CallFailure>)>;

  Dial(boost::asio::io_context& io, Route route, std::chrono::milliseconds timeout, Done done);

  // Never calls back from inside this call.
  void start();
  // `done` will not be called.
  void cancel();

 private:
  void resolve(const Url& peer);
  void connect_next();
  void on_connect(SocketError error);
  void tunnel();
  void secure();
  void fail(CallFailure::Kind kind, const std::string& why);
  void finish(std::expected<std::shared_ptr<Connection>, CallFailure> result);

  Route route_;
  std::chrono::milliseconds timeout_;
  Done done_;
  std::shared_ptr<Connection> connection_;
  boost::asio::ip::basic_resolver<boost::asio::ip::tcp, Socket::executor_type> resolver_;
  SocketTimer deadline_;
  SocketTimer attempt_deadline_;
  std::vector<StreamProtocol::endpoint> addresses_;
  std::size_t tried_ = 0;
  std::string tunnel_request_;
};

}  // namespace kedge::net
