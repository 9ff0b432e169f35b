#include "daemon/net/dial.h"

#include <fmt/core.h>

#include <boost/asio/local/stream_protocol.hpp>
#include <utility>

#include "daemon/net/proxy.h"

namespace kedge::net {
namespace {

namespace asio = boost::asio;
using Kind = CallFailure::Kind;
using asio::ip::tcp;

// An address that drops packets gets this fraction of the time, if there is another to try.
constexpr int kAttemptsPerTimeout = 4;

// Alternates between the families, so that a network with broken IPv6 costs one attempt and not all of them.
std::vector<StreamProtocol::endpoint> interleave(const tcp::resolver::results_type& found) {
  std::vector<tcp::endpoint> preferred;
  std::vector<tcp::endpoint> other;
  for (const auto& entry : found) {
    const bool same = preferred.empty() || preferred.front().protocol() == entry.endpoint().protocol();
    (same ? preferred : other).push_back(entry.endpoint());
  }
  std::vector<StreamProtocol::endpoint> addresses;
  for (std::size_t i = 0; addresses.size() < found.size(); ++i) {
    if (i < preferred.size()) addresses.emplace_back(preferred[i]);
    if (i < other.size()) addresses.emplace_back(other[i]);
  }
  return addresses;
}

}  // namespace

Dial::Dial(asio::io_context& io, Route route, std::chrono::milliseconds timeout, Done done)
    : route_(std::move(route)),
      timeout_(timeout),
      done_(std::move(done)),
      connection_(std::make_shared<Connection>(io)),
      resolver_(io),
      deadline_(io),
      attempt_deadline_(io) {}

void Dial::start() {
  arm(deadline_, timeout_);
  deadline_.async_wait([self = shared_from_this()](SocketError error) {
    if (!error) self->fail(Kind::kNotSent, fmt::format("timed out after {} ms", self->timeout_.count()));
  });

  const Url& peer = route_.proxy ? *route_.proxy : route_.origin;
  if (!route_.unix_socket.empty()) {
    addresses_.emplace_back(asio::local::stream_protocol::endpoint(route_.unix_socket));
  } else if (ip_bytes(peer.host)) {
    addresses_.emplace_back(tcp::endpoint(asio::ip::make_address(peer.host), peer.port));
  } else {
    return resolve(peer);
  }
  connect_next();
}

void Dial::cancel() {
  done_ = nullptr;
  resolver_.cancel();
  disarm(deadline_);
  disarm(attempt_deadline_);
  if (connection_) connection_->close();
}

void Dial::resolve(const Url& peer) {
  resolver_.async_resolve(peer.host, std::to_string(peer.port), tcp::resolver::numeric_service,
                          [self = shared_from_this()](SocketError error, const tcp::resolver::results_type& found) {
                            if (!self->done_) return;
                            if (error || found.empty()) return self->fail(Kind::kNotSent, error.message());
                            self->addresses_ = interleave(found);
                            self->connect_next();
                          });
}

void Dial::connect_next() {
  connection_->close();
  connection_->socket().async_connect(addresses_[tried_++],
                                      [self = shared_from_this()](SocketError error) { self->on_connect(error); });
  if (tried_ == addresses_.size()) return;
  arm(attempt_deadline_, timeout_ / kAttemptsPerTimeout);
  attempt_deadline_.async_wait([self = shared_from_this()](SocketError error) {
    if (!error && has_expired(self->attempt_deadline_)) self->connection_->close();
  });
}

void Dial::on_connect(SocketError error) {
  if (!done_) return;
  disarm(attempt_deadline_);
  if (error || !connection_->socket().is_open()) {
    if (tried_ < addresses_.size()) return connect_next();
    return fail(error == asio::error::access_denied ? Kind::kRefused : Kind::kNotSent, error.message());
  }
  if (route_.unix_socket.empty()) std::ignore = connection_->socket().set_option(tcp::no_delay(true), error);
  if (route_.proxy) return tunnel();
  secure();
}

void Dial::tunnel() {
  tunnel_request_ = tunnel_request(*route_.proxy, route_.origin);
  auto answered = [self = shared_from_this()](const std::expected<HttpResponse, Connection::NoResponse>& response) {
    if (!self->done_) return;
    if (!response) return self->fail(Kind::kNotSent, response.error().message);
    const int status = response->status;
    if (status / 100 == 2) return self->secure();
    // Only the status is quoted: a proxy's error page may repeat the request, with the password in it.
    const bool transient = status >= 500 || status == 408 || status == 429;
    self->fail(transient ? Kind::kNotSent : Kind::kRefused,
               fmt::format("the proxy answered {}{}", status,
                           status == 407 ? "; check the user name and password in HTTPS_PROXY" : ""));
  };
  connection_->round_trip(tunnel_request_, MessageReader::Expect::kResponseHead, 0, std::move(answered));
}

void Dial::secure() {
  if (route_.tls == nullptr) return finish(std::move(connection_));
  connection_->secure(route_.tls, route_.origin.host,
                      [self = shared_from_this()](const std::expected<void, CallFailure>& secured) {
                        if (!self->done_) return;
                        if (!secured) return self->fail(secured.error().kind, secured.error().message);
                        self->finish(std::move(self->connection_));
                      });
}

void Dial::fail(Kind kind, const std::string& why) {
  std::string peer = route_.unix_socket.empty() ? route_.origin.address() : route_.unix_socket;
  if (route_.proxy) peer += " through the proxy " + route_.proxy->address();
  finish(std::unexpected(CallFailure{kind, fmt::format("cannot connect to {}: {}", peer, why)}));
}

void Dial::finish(std::expected<std::shared_ptr<Connection>, CallFailure> result) {
  const Done done = std::move(done_);
  cancel();
  if (done) done(std::move(result));
}

}  // namespace kedge::net
