#include "daemon/net/http_server.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <unordered_set>
#include <utility>

#include "daemon/net/ascii.h"
#include "daemon/net/listening_socket.h"
#include "daemon/net/message_reader.h"
#include "daemon/net/message_writer.h"
#include "daemon/net/socket.h"

namespace kedge {
namespace {

namespace asio = boost::asio;
using net::HttpMessage;
using net::ListeningSocket;
using net::MessageReader;
using net::Socket;
using net::SocketError;
using net::SocketTimer;
using Progress = MessageReader::Progress;

constexpr std::chrono::milliseconds kAcceptRetry{100};
// How long a connection may keep us waiting before it has to give way to a new one.
constexpr std::chrono::milliseconds kGrace{1000};
// Closing on unread input resets the connection, which can cost the client the response that says why.
constexpr std::chrono::milliseconds kLinger{5000};
constexpr int kKeepAliveSeconds = 30;

class Session;

// Accepts connections and owns them.
class Listener : public std::enable_shared_from_this<Listener> {
 public:
  Listener(asio::io_context& io, ListeningSocket& socket, HttpServer::Handler handler, HttpServerOptions options)
      : acceptor_(io.get_executor(), net::StreamProtocol(socket.family(), 0), socket.release()),
        retry_(io),
        is_unix_(socket.family() == AF_UNIX),
        handler_(std::make_shared<HttpServer::Handler>(std::move(handler))),
        options_(options) {}

  void accept();
  void forget(const std::shared_ptr<Session>& session);
  void stop();
  // A quiet stream never gives way, so some connections are kept for requests.
  bool has_room_for_stream() const;

  const HttpServerOptions& options() const { return options_; }
  // Shared, because a handler may destroy the server that is calling it.
  std::shared_ptr<HttpServer::Handler> handler() const { return handler_; }

 private:
  void on_accept(SocketError error, Socket socket);
  void make_room();
  void accept_later();

  asio::basic_socket_acceptor<net::StreamProtocol, Socket::executor_type> acceptor_;
  SocketTimer retry_;
  bool is_unix_;
  bool accepting_ = false;
  std::shared_ptr<HttpServer::Handler> handler_;
  HttpServerOptions options_;
  std::unordered_set<std::shared_ptr<Session>> sessions_;
};

// One connection: reads a request, waits for the handler, writes the response, and starts again.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(std::shared_ptr<Listener> listener, Socket socket, Peer peer)
      : listener_(std::move(listener)), socket_(std::move(socket)), deadline_(socket_.get_executor()), peer_(peer) {}

  void begin_request() {
    reader_.start(MessageReader::Expect::kRequest, listener_->options().max_body_bytes);
    continued_ = false;
    close_after(listener_->options().io_timeout);
    parse(0);
  }

  void respond(const std::optional<HttpResponse>& response) {
    if (!socket_.is_open()) return;
    if (!response) return close();
    if (auto head = response->more ? net::write_stream_head(*response, framing_) : std::nullopt)
      return begin_stream(std::move(*head), *response);
    if (ascii::same_in_any_case(header(response->headers, "Connection"), "close")) framing_.keep_alive = false;
    close_after(listener_->options().io_timeout);
    write(net::write_response(*response, framing_), framing_.keep_alive ? &Session::begin_request : &Session::linger);
  }

  // No response will come, so the connection stays only until the client gives up.
  void abandon() {
    if (!socket_.is_open()) return;
    close_after(listener_->options().io_timeout);
    discard(0);
  }

  void close() {
    SocketError ignored;
    std::ignore = socket_.close(ignored);
    net::disarm(deadline_);
    listener_->forget(shared_from_this());
  }

  void send_piece(std::string_view piece) {
    if (!socket_.is_open() || piece.empty()) return;
    net::append_piece(queued_, piece, framing_);
    flush();
  }

  void end_stream() {
    if (!socket_.is_open()) return;
    has_ended_ = true;
    net::append_piece(queued_, "", framing_);
    flush();
  }

  bool is_open() const { return socket_.is_open(); }
  bool is_stream() const { return is_stream_; }
  std::size_t backlog_bytes() const { return outgoing_.size() - sent_ + queued_.size(); }

  // For its peer. While the handler has the request, or a stream has no backlog, it is the end of time.
  std::chrono::steady_clock::time_point waiting_since() const { return waiting_since_; }

 private:
  void parse(std::size_t new_bytes) {
    switch (reader_.parse(new_bytes)) {
      case Progress::kNeedMore:
        return read_request();
      case Progress::kDone:
        return dispatch();
      case Progress::kMalformed:
        return refuse(400, "the request is not valid HTTP/1.1\n");
      case Progress::kHeadTooLarge:
        return refuse(431, "the request's headers are too large\n");
      case Progress::kBodyTooLarge:
        return refuse(413,
                      "the request's body is over " + std::to_string(listener_->options().max_body_bytes) + " bytes\n");
    }
  }

  void read_request() {
    const HttpMessage& message = reader_.message();
    if (message.head_complete && !std::exchange(continued_, true) && !message.http_1_0 &&
        ascii::same_in_any_case(header(message.headers, "Expect"), "100-continue")) {
      return write("HTTP/1.1 100 Continue\r\n\r\n", &Session::read_request);
    }
    read(reader_.space(), &Session::parse);
  }

  void dispatch();
  void begin_stream(std::string head, const HttpResponse& response);

  void flush() {
    if (is_writing_) return;
    if (sent_ == outgoing_.size()) {
      std::string().swap(outgoing_);
      outgoing_.swap(queued_);
      sent_ = 0;
    }
    if (outgoing_.empty()) return has_ended_ ? say_no_more() : stop_waiting();
    is_writing_ = true;
    close_after(listener_->options().io_timeout);
    socket_.async_write_some(asio::buffer(outgoing_) + sent_,
                             [self = shared_from_this()](SocketError error, std::size_t count) {
                               if (error || !self->socket_.is_open()) return self->close();
                               self->is_writing_ = false;
                               self->sent_ += count;
                               self->flush();
                             });
  }

  void refuse(int status, std::string why) {
    framing_ = {.head_only = reader_.message().method == "HEAD"};
    respond(HttpResponse{status, {{"Content-Type", "text/plain"}}, std::move(why)});
  }

  void linger() {
    say_no_more();
    discard(0);
  }

  void say_no_more() {
    SocketError ignored;
    std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
    close_after(std::min(kLinger, listener_->options().io_timeout));
  }

  void discard(std::size_t /*new_bytes*/) { read(reader_.space(), &Session::discard); }

  void read(std::span<char> space, void (Session::*next)(std::size_t)) {
    socket_.async_read_some(asio::buffer(space.data(), space.size()),
                            [self = shared_from_this(), next](SocketError error, std::size_t count) {
                              if (error || !self->socket_.is_open()) return self->close();
                              ((*self).*next)(count);
                            });
  }

  void write(std::string bytes, void (Session::*next)()) {
    outgoing_ = std::move(bytes);
    asio::async_write(socket_, asio::buffer(outgoing_),
                      [self = shared_from_this(), next](SocketError error, std::size_t) {
                        if (error || !self->socket_.is_open()) return self->close();
                        std::string().swap(self->outgoing_);  // An idle connection should not hold a large response.
                        ((*self).*next)();
                      });
  }

  void stop_waiting() {
    waiting_since_ = std::chrono::steady_clock::time_point::max();
    net::disarm(deadline_);
  }

  void close_after(std::chrono::milliseconds wait) {
    waiting_since_ = std::chrono::steady_clock::now();
    net::arm(deadline_, wait);
    deadline_.async_wait([self = shared_from_this()](SocketError error) {
      if (!error && net::has_expired(self->deadline_)) self->close();
    });
  }

  std::shared_ptr<Listener> listener_;
  Socket socket_;
  SocketTimer deadline_;
  std::chrono::steady_clock::time_point waiting_since_;
  Peer peer_;
  MessageReader reader_;
  net::ResponseFraming framing_;
  std::string outgoing_;
  bool continued_ = false;

  // Of a stream: `outgoing_` is being written, and `queued_` follows it.
  std::size_t sent_ = 0;
  std::string queued_;
  bool is_stream_ = false;
  bool is_writing_ = false;
  bool has_ended_ = false;
};

// It does not keep the connection alive.
class Stream final : public HttpStream {
 public:
  explicit Stream(std::weak_ptr<Session> session) : session_(std::move(session)) {}
  ~Stream() override {  // NOLINT(bugprone-exception-escape): starting a write throws only when memory has run out.
    if (const auto session = session_.lock()) session->end_stream();
  }

  void write(std::string piece) override {
    if (const auto session = session_.lock()) session->send_piece(piece);
  }

  bool is_open() const override {
    const auto session = session_.lock();
    return session && session->is_open();
  }

  std::size_t backlog_bytes() const override { return is_open() ? session_.lock()->backlog_bytes() : 0; }

 private:
  std::weak_ptr<Session> session_;
};

void Session::begin_stream(std::string head, const HttpResponse& response) {
  if (!listener_->has_room_for_stream()) {
    return respond(
        HttpResponse{429, {{"Content-Type", "text/plain"}, {"Retry-After", "1"}}, "too many streams are open\n"});
  }
  is_stream_ = true;
  queued_ = std::move(head);
  send_piece(response.body);
  flush();
  discard(0);  // Only a read notices that the peer of a quiet stream has gone.
  response.more(std::make_unique<Stream>(weak_from_this()));
}

// The right to answer one request, shared by the copies of its Respond. It does not keep the connection alive.
class Reply {
 public:
  explicit Reply(std::weak_ptr<Session> session) : session_(std::move(session)) {}
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;
  ~Reply() {  // NOLINT(bugprone-exception-escape): starting a read throws only when memory has run out.
    if (const auto session = session_.lock()) session->abandon();
  }

  void send(const std::optional<HttpResponse>& response) {
    if (const auto session = std::exchange(session_, {}).lock()) session->respond(response);
  }

 private:
  std::weak_ptr<Session> session_;
};

void Session::dispatch() {
  stop_waiting();
  HttpMessage& message = reader_.message();
  framing_ = {.head_only = message.method == "HEAD", .keep_alive = message.keep_alive, .http_1_0 = message.http_1_0};
  HttpRequest request{std::move(message.method), std::move(message.target), std::move(message.headers),
                      std::move(message.body)};
  auto reply = std::make_shared<Reply>(weak_from_this());
  const auto handler = listener_->handler();
  (*handler)(std::move(request), peer_,
             [reply = std::move(reply)](const std::optional<HttpResponse>& response) { reply->send(response); });
}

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

bool Listener::has_room_for_stream() const {
  return std::cmp_less(std::ranges::count_if(sessions_, &Session::is_stream), options_.max_connections * 3 / 4);
}

void Listener::accept() {
  if (accepting_ || !acceptor_.is_open()) return;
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
  session->begin_request();
  accept();
}

void Listener::forget(const std::shared_ptr<Session>& session) {
  if (sessions_.erase(session) > 0) accept();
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
      : socket_(std::move(socket)), listener_(std::make_shared<Listener>(io, *socket_, std::move(handler), options)) {
    listener_->accept();
  }

  ~Server() override {  // NOLINT(bugprone-exception-escape): cancelling a timer cannot fail.
    // The file goes while the socket still listens, or a successor could replace it in between and lose its own.
    socket_.reset();
    listener_->stop();
  }

  std::uint16_t port() const override { return socket_->port(); }

 private:
  std::unique_ptr<ListeningSocket> socket_;
  std::shared_ptr<Listener> listener_;
};

HttpServer::Listening serve(asio::io_context& io, ListeningSocket::Opened socket, HttpServer::Handler handler,
                            HttpServerOptions options) {
  if (!socket) return std::unexpected(std::move(socket.error()));
  return std::make_unique<Server>(io, std::move(*socket), std::move(handler), options);
}

}  // namespace

HttpServer::Listening HttpServer::listen_tcp(asio::io_context& io, const std::string& address, Handler handler,
                                             HttpServerOptions options) {
  return serve(io, ListeningSocket::tcp(address), std::move(handler), options);
}

HttpServer::Listening HttpServer::listen_unix(asio::io_context& io, const std::string& path, Handler handler,
                                              HttpServerOptions options) {
  return serve(io, ListeningSocket::unix_domain(path, options.socket_mode), std::move(handler), options);
}

}  // namespace kedge
