#include "daemon/net/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "daemon/net/ascii.h"
#include "daemon/net/server_tls.h"

namespace kedge::net {
namespace {

using Progress = MessageReader::Progress;

// Closing on unread input resets the connection, which can cost the client the response that says why.
constexpr std::chrono::milliseconds kLinger{5000};

HttpResponse plain(int status, std::string text) { return {status, {{"Content-Type", "text/plain"}}, std::move(text)}; }

}  // namespace

// The right to answer one request, shared by the copies of its Respond. It does not keep the connection alive.
class Session::Reply {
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

// Nor does this.
class Session::Stream final : public HttpStream {
 public:
  explicit Stream(std::weak_ptr<Session> session) : session_(std::move(session)) {}
  ~Stream() override {  // NOLINT(bugprone-exception-escape): starting a write throws only when memory has run out.
    if (const auto session = open_session()) session->send_piece("");
  }

  void write(std::string piece) override {
    if (const auto session = open_session(); session && !piece.empty()) session->send_piece(piece);
  }

  bool is_open() const override { return open_session() != nullptr; }

  std::size_t backlog_bytes() const override {
    const auto session = open_session();
    return session ? session->outgoing_.size() - session->sent_ + session->queued_.size() : 0;
  }

 private:
  std::shared_ptr<Session> open_session() const {
    auto session = session_.lock();
    return session && session->channel_.is_open() ? session : nullptr;
  }

  std::weak_ptr<Session> session_;
};

Session::Session(std::shared_ptr<Owner> owner, Socket socket, Peer peer)
    : owner_(std::move(owner)),
      channel_(std::move(socket)),
      deadline_(channel_.socket().get_executor()),
      peer_(std::move(peer)) {}

void Session::start() {
  const auto& options = owner_->options();
  if (!options.tls) return begin_request();
  if (channel_.begin_tls(options.tls->context()) == nullptr) return close();
  close_after(options.stranger_timeout);
  channel_.shake_hands(Channel::Side::kServer, [self = shared_from_this()](SocketError error) {
    if (error || !self->channel_.is_open()) return self->close();
    self->peer_.certificate = ServerTls::proven_by(self->channel_.tls());
    self->begin_request();
  });
}

void Session::close() {
  channel_.close();
  disarm(deadline_);
  owner_->forget(shared_from_this());
}

void Session::close_if_refused() {
  if (is_let_in_ && refusal()) close();
}

std::optional<HttpResponse> Session::refusal() const {
  const auto& ask = owner_->options().refusal;
  return ask ? ask(peer_) : std::nullopt;
}

void Session::begin_request() {
  const auto& options = owner_->options();
  is_let_in_ = !refusal();
  reader_.start(MessageReader::Expect::kRequest, is_let_in_ ? options.max_body_bytes : 0);
  continued_ = false;
  close_after(is_let_in_ ? options.io_timeout : options.stranger_timeout);
  parse(0);
}

void Session::parse(std::size_t new_bytes) {
  const auto progress = reader_.parse(new_bytes);
  if (const auto refused = reader_.message().head_complete ? refusal() : std::nullopt) return refuse(*refused);
  switch (progress) {
    case Progress::kNeedMore:
      return read_request();
    case Progress::kDone:
      return dispatch();
    case Progress::kMalformed:
      return refuse(plain(400, "the request is not valid HTTP/1.1\n"));
    case Progress::kHeadTooLarge:
      return refuse(plain(431, "the request's headers are too large\n"));
    case Progress::kBodyTooLarge:
      return refuse(plain(413, fmt::format("the request's body is over {} bytes\n", owner_->options().max_body_bytes)));
  }
}

void Session::read_request() {
  owner_->make_room_for_bytes_of(*this);
  const HttpMessage& message = reader_.message();
  if (message.head_complete && !std::exchange(continued_, true) && !message.http_1_0 &&
      ascii::same_in_any_case(header(message.headers, "Expect"), "100-continue")) {
    return write("HTTP/1.1 100 Continue\r\n\r\n", &Session::read_request);
  }
  read(&Session::parse);
}

void Session::dispatch() {
  stop_waiting();
  HttpMessage& message = reader_.message();
  framing_ = {.head_only = message.method == "HEAD", .keep_alive = message.keep_alive, .http_1_0 = message.http_1_0};
  HttpRequest request{std::move(message.method), std::move(message.target), std::move(message.headers),
                      std::move(message.body)};
  auto reply = std::make_shared<Reply>(weak_from_this());
  const auto handler = owner_->handler();
  (*handler)(std::move(request), peer_,
             [reply = std::move(reply)](const std::optional<HttpResponse>& response) { reply->send(response); });
}

void Session::respond(const std::optional<HttpResponse>& response) {
  if (!channel_.is_open()) return;
  if (!response) return close();
  if (auto head = response->more ? write_stream_head(*response, framing_) : std::nullopt)
    return begin_stream(std::move(*head), *response);
  if (ascii::same_in_any_case(header(response->headers, "Connection"), "close")) framing_.keep_alive = false;
  close_after(is_let_in_ ? owner_->options().io_timeout : owner_->options().stranger_timeout);
  write(write_response(*response, framing_), framing_.keep_alive ? &Session::begin_request : &Session::linger);
}

void Session::refuse(const HttpResponse& response) {
  is_let_in_ = false;
  framing_ = {.head_only = reader_.message().method == "HEAD"};
  respond(response);
}

// No response will come, so the connection stays only until the client gives up.
void Session::abandon() {
  if (!channel_.is_open()) return;
  close_after(owner_->options().io_timeout);
  discard(0);
}

void Session::begin_stream(std::string head, const HttpResponse& response) {
  if (!owner_->has_room_for_stream()) {
    auto busy = plain(429, "too many streams are open\n");
    busy.headers.emplace_back("Retry-After", "1");
    return respond(busy);
  }
  is_stream_ = true;
  queued_ = std::move(head);
  if (!response.body.empty()) append_piece(queued_, response.body, framing_);
  owner_->make_room_for_bytes_of(*this);
  flush();
  discard(0);  // Only a read notices that the peer of a quiet stream has gone.
  response.more(std::make_unique<Stream>(weak_from_this()));
}

// An empty one is the last.
void Session::send_piece(std::string_view piece) {
  if (refusal()) return close();
  has_ended_ = piece.empty();
  append_piece(queued_, piece, framing_);
  flush();
}

void Session::flush() {
  if (is_writing_) return;
  if (sent_ == outgoing_.size()) {
    std::string().swap(outgoing_);
    outgoing_.swap(queued_);
    sent_ = 0;
  }
  if (outgoing_.empty()) return has_ended_ ? say_no_more() : stop_waiting();
  is_writing_ = true;
  close_after(owner_->options().io_timeout);
  channel_.write_some(std::string_view(outgoing_).substr(sent_),
                      [self = shared_from_this()](SocketError error, std::size_t count) {
                        if (error || !self->channel_.is_open()) return self->close();
                        self->is_writing_ = false;
                        self->sent_ += count;
                        self->flush();
                      });
}

void Session::linger() {
  say_no_more();
  discard(0);
}

void Session::say_no_more() {
  SocketError ignored;
  std::ignore = channel_.socket().shutdown(Socket::shutdown_send, ignored);
  close_after(std::min(kLinger, owner_->options().io_timeout));
}

void Session::discard(std::size_t /*new_bytes*/) { read(&Session::discard); }

void Session::read(void (Session::*next)(std::size_t)) {
  channel_.read_some(reader_.space(), [self = shared_from_this(), next](SocketError error, std::size_t count) {
    if (error || !self->channel_.is_open()) return self->close();
    ((*self).*next)(count);
  });
}

void Session::write(std::string bytes, void (Session::*next)()) {
  outgoing_ = std::move(bytes);
  owner_->make_room_for_bytes_of(*this);
  channel_.write(outgoing_, [self = shared_from_this(), next](SocketError error, std::size_t) {
    if (error || !self->channel_.is_open()) return self->close();
    std::string().swap(self->outgoing_);  // An idle connection should not hold a large response.
    ((*self).*next)();
  });
}

void Session::close_after(std::chrono::milliseconds wait) {
  waiting_since_ = std::chrono::steady_clock::now();
  arm(deadline_, wait);
  deadline_.async_wait([self = shared_from_this()](SocketError error) {
    if (!error && has_expired(self->deadline_)) self->close();
  });
}

void Session::stop_waiting() {
  waiting_since_ = std::chrono::steady_clock::time_point::max();
  disarm(deadline_);
}

}  // namespace kedge::net
