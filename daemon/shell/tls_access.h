#pragma once

#include <boost/asio/steady_timer.hpp>
#include <expected>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "daemon/net/http_server.h"
#include "daemon/shell/authority.h"

namespace kedge {

// The API's TLS port, and the routes that issue, list and revoke its credentials.
class TlsAccess {
 public:
  using Serve = std::function<void(const HttpRequest&, const Caller&, const HttpServer::Respond&)>;

  TlsAccess(boost::asio::io_context& io, Backend& backend, Authority authority);

  // `address` is HOST:PORT.
  std::expected<void, std::string> listen(const std::string& address, Serve serve);

  static bool is_route(const HttpRequest& request);
  HttpResponse route(const HttpRequest& request, const std::string& caller);

 private:
  const Credential* credential_of(const Peer& peer) const;
  std::optional<HttpResponse> refusal(const Peer& peer) const;
  std::set<std::string> hosts() const;
  void close_expired();

  HttpResponse issue(const json::object& body, const std::string& caller);
  HttpResponse revoke(const json::object& body, const std::string& caller);
  HttpResponse list() const;

  boost::asio::io_context& io_;
  Backend& backend_;
  Authority authority_;
  std::string url_;
  std::shared_ptr<net::ServerTls> tls_;
  std::unique_ptr<HttpServer> server_;
  boost::asio::steady_timer ticker_;
};

}  // namespace kedge
