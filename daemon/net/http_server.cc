#include "daemon/net/http_server.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <unordered_set>
#include <utility>

#include "daemon/net/listening_socket.h"
#include "daemon/net/session.h"
#include "daemon/net/socket.h"

namespace kedge {
namespace {

namespace asio = boost::asio;
using net::ListeningSocket;
using net::Session;
using net::Socket;
using net::SocketError;
using net::SocketTimer;

constexpr std::chrono::milliseconds kAcceptRetry{100};
// How long a connection may keep us waiting before it has to give way to a new one.
constexpr std::chrono::milliseconds kGrace{1000};
// To close a connection that holds less would gain little.
constexpr std::size_t kLargeTransitBytes = std::size_t{64} << 10;
constexpr int kKeepAliveSeconds = 30;
// Anybody can ask for a handshake, and each takes time from the thread that runs all else.
constexpr auto kHandshakesPerRetry = limits::kHandshakesPerSecond * kAcceptRetry / std::chrono::seconds(1);

// Accepts connections and owns them.
class Listener final : public Session::Owner, public std::enable_shared_from_this<Listener> {
 public:
  Listener(asio::io_context& io, ListeningSocket& socket, HttpServer::Handler handler, HttpServerOptions options)
      : acceptor_(io.get_executor(), net::StreamProtocol(socket.family(), 0), socket.release()),
        retry_(io),
        is_unix_(socket.family() == AF_UNIX),
        handler_(std::make_shared<HttpServer::Handler>(std::move(handler))),
        options_(std::move(options)) {}

  void accept();
  void close_refused();
  void stop();

  const HttpServerOptions& options() const override { return options_; }
  std::shared_ptr<HttpServer::Handler> handler() const override { return handler_; }
  bool has_room_for_stream() const override;
  void make_room_for_bytes_of(const Session& grown) override;
  void forget(const std::shared_ptr<Session>& session) override;

 private:
  void on_accept(SocketError error, Socket socket);
  bool has_shaken_enough_hands();
  void make_room();
  void accept_later();

  asio::basic_socket_acceptor<net::StreamProtocol, Socket::executor_type> acceptor_;
  SocketTimer retry_;
  bool is_unix_;
  bool accepting_ = false;
  std::chrono::steady_clock::time_point counted_since_;
  int handshakes_ = 0;
  std::shared_ptr<HttpServer::Handler> handler_;
  HttpServerOptions options_;
  std::unordered_set<std::shared_ptr<Session>> sessions_;
};

Peer peer_of(Socket& socket) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (getsockopt(socket.native_handle(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return {};
  Peer peer{.uid = credentials.uid};
  if (credentials.pid != 0) peer.pid = credentials.pid;  // A process in another PID namespace has none here.
  return peer;
}

// Probes find a peer whose machine has gone without a word.
void tune_tcp(Socket& socket) {
  SocketError ignored;
  std::ignore = socket.set_option(asio::ip::tcp::no_delay(true), ignored);
  std::ignore = socket.set_option(Socket::keep_alive(true), ignored);
  for (const int option : {TCP_KEEPIDLE, TCP_KEEPINTVL})
    setsockopt(socket.native_handle(), IPPROTO_TCP, option, &kKeepAliveSeconds, sizeof kKeepAliveSeconds);
}

bool Listener::has_shaken_enough_hands() {
  if (const auto now = std::chrono::steady_clock::now(); now - counted_since_ >= kAcceptRetry) {
    counted_since_ = now;
    handshakes_ = 0;
  }
  return handshakes_ >= kHandshakesPerRetry;
}

// A quiet stream never gives way, so some connections are kept for requests.
bool Listener::has_room_for_stream() const {
  return std::cmp_less(std::ranges::count_if(sessions_, &Session::is_stream), options_.max_connections * 3 / 4);
}

void Listener::accept() {
  if (accepting_ || !acceptor_.is_open()) return;
  if (has_shaken_enough_hands()) return accept_later();
  accepting_ = true;
  if (sessions_.size() >= options_.max_connections) {
    return acceptor_.async_wait(Socket::wait_read, [self = shared_from_this()](SocketError) { self->make_room(); });
  }
  acceptor_.async_accept(
      [self = shared_from_this()](SocketError error, Socket socket) { self->on_accept(error, std::move(socket)); });
}

// A caller waits in the kernel's backlog. It takes the place of the one that has kept us waiting longest, if any has.
void Listener::make_room() {
  accepting_ = false;
  if (!acceptor_.is_open() || sessions_.size() < options_.max_connections) return accept();
  const auto slowest = *std::ranges::min_element(sessions_, {}, &Session::waiting_since);
  if (slowest->waiting_since() > std::chrono::steady_clock::now() - kGrace) return accept_later();
  slowest->close();
}

void Listener::make_room_for_bytes_of(const Session& grown) {
  while (grown.transit_bytes() >= kLargeTransitBytes && options_.max_transit_bytes != std::string::npos) {
    std::size_t total = 0;
    std::shared_ptr<Session> slowest;
    for (const auto& session : sessions_) {
      total += session->transit_bytes();
      if (session.get() == &grown || session->transit_bytes() < kLargeTransitBytes) continue;
      if (!slowest || session->waiting_since() < slowest->waiting_since()) slowest = session;
    }
    if (total <= options_.max_transit_bytes || !slowest) return;
    slowest->close();
  }
}

void Listener::accept_later() {
  net::arm(retry_, kAcceptRetry);
  retry_.async_wait([self = shared_from_this()](SocketError cancelled) {
    if (!cancelled) self->accept();
  });
}

void Listener::on_accept(SocketError error, Socket socket) {
  accepting_ = false;
  if (!acceptor_.is_open()) return;
  // Out of descriptors, most likely: the caller is still in the backlog, so trying again at once would spin.
  if (error) return accept_later();
  if (!is_unix_) tune_tcp(socket);
  const Peer peer = is_unix_ ? peer_of(socket) : Peer{};
  const auto session = std::make_shared<Session>(shared_from_this(), std::move(socket), peer);
  sessions_.insert(session);
  if (options_.tls) ++handshakes_;
  session->start();
  accept();
}

void Listener::forget(const std::shared_ptr<Session>& session) {
  if (sessions_.erase(session) > 0) accept();
}

void Listener::close_refused() {
  for (const auto& session : std::vector(sessions_.begin(), sessions_.end())) session->close_if_refused();
}

void Listener::stop() {
  SocketError ignored;
  std::ignore = acceptor_.close(ignored);
  net::disarm(retry_);
  for (const auto& session : std::exchange(sessions_, {})) session->close();
  handler_.reset();
}

class Server final : public HttpServer {
 public:
  Server(asio::io_context& io, std::unique_ptr<ListeningSocket> socket, Handler handler, HttpServerOptions options)
      : socket_(std::move(socket)),
        listener_(std::make_shared<Listener>(io, *socket_, std::move(handler), std::move(options))) {
    listener_->accept();
  }

  ~Server() override {  // NOLINT(bugprone-exception-escape): cancelling a timer cannot fail.
    // The file goes while the socket still listens, or a successor could replace it in between and lose its own.
    socket_.reset();
    listener_->stop();
  }

  std::uint16_t port() const override { return socket_->port(); }
  void close_refused() override { listener_->close_refused(); }

 private:
  std::unique_ptr<ListeningSocket> socket_;
  std::shared_ptr<Listener> listener_;
};

HttpServer::Listening serve(asio::io_context& io, ListeningSocket::Opened socket, HttpServer::Handler handler,
                            HttpServerOptions options) {
  if (!socket) return std::unexpected(std::move(socket.error()));
  return std::make_unique<Server>(io, std::move(*socket), std::move(handler), std::move(options));
}

}  // namespace

HttpServer::Listening HttpServer::listen_tcp(asio::io_context& io, const std::string& address, Handler handler,
                                             HttpServerOptions options) {
  return serve(io, ListeningSocket::tcp(address), std::move(handler), std::move(options));
}

HttpServer::Listening HttpServer::listen_unix(asio::io_context& io, const std::string& path, Handler handler,
                                              HttpServerOptions options) {
  auto socket = ListeningSocket::unix_domain(path, options.socket_mode);
  return serve(io, std::move(socket), std::move(handler), std::move(options));
}

}  // namespace kedge
