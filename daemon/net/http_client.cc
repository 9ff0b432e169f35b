#include "daemon/net/http_client.h"

#include <fmt/core.h>

#include <boost/asio/post.hpp>
#include <cstdlib>
#include <deque>
#include <map>
#include <unordered_set>
#include <utility>

#include "daemon/net/ascii.h"
#include "daemon/net/connection.h"
#include "daemon/net/dial.h"
#include "daemon/net/gzip.h"
#include "daemon/net/listening_socket.h"
#include "daemon/net/message_writer.h"
#include "daemon/net/proxy.h"

namespace kedge {
namespace {

namespace asio = boost::asio;
using Kind = CallFailure::Kind;
using Clock = std::chrono::steady_clock;
using net::Connection;
using net::Dial;
using net::MessageReader;

constexpr std::size_t kMaxIdlePerOrigin = 128;

std::string either_variable(const char* upper, const char* lower) {
  for (const char* name : {upper, lower}) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return {};
}

// The error completes "the body ...".
std::expected<void, std::string> decode_body(HttpResponse& response, std::size_t max_bytes) {
  const std::string coding = ascii::lowered(header(response.headers, "Content-Encoding"));
  if (coding.empty() || coding == "identity" || response.body.empty()) return {};
  if (coding != "gzip" && coding != "x-gzip") return std::unexpected("has an encoding other than gzip");
  auto plain = net::gunzip(response.body, max_bytes);
  if (!plain) return std::unexpected(plain.error());
  response.body = std::move(*plain);
  std::erase_if(response.headers, [](const auto& field) {
    return ascii::same_in_any_case(field.first, "Content-Encoding") ||
           ascii::same_in_any_case(field.first, "Content-Length");
  });
  return {};
}

// Connections that wait for their next request. A timer would keep `io` running, so they expire when one is wanted.
class IdleConnections {
 public:
  explicit IdleConnections(std::chrono::milliseconds timeout) : timeout_(timeout) {}

  // The youngest, which the peer is least likely to be closing; null if none is alive.
  std::shared_ptr<Connection> take(const std::string& origin) {
    expire();
    const auto found = by_origin_.find(origin);
    while (found != by_origin_.end() && !found->second.empty()) {
      auto connection = std::move(found->second.back().connection);
      found->second.pop_back();
      if (connection->is_quiet()) return connection;
    }
    return nullptr;
  }

  void put(const std::string& origin, std::shared_ptr<Connection> connection) {
    auto& waiting = by_origin_[origin];
    if (waiting.size() == kMaxIdlePerOrigin) waiting.pop_front();
    waiting.push_back({std::move(connection), Clock::now()});
  }

 private:
  struct Idle {
    std::shared_ptr<Connection> connection;
    Clock::time_point since;
  };

  void expire() {
    const auto now = Clock::now();
    for (auto entry = by_origin_.begin(); entry != by_origin_.end();) {
      auto& waiting = entry->second;
      while (!waiting.empty() && std::chrono::floor<std::chrono::milliseconds>(now - waiting[0].since) >= timeout_) {
        waiting.pop_front();
      }
      entry = waiting.empty() ? by_origin_.erase(entry) : std::next(entry);
    }
  }

  std::chrono::milliseconds timeout_;
  std::map<std::string, std::deque<Idle>> by_origin_;
};

}  // namespace

// What the calls of one client share.
class HttpClient::Pool {
 public:
  class Call;

  Pool(asio::io_context& io, HttpClientOptions given)
      : io(io),
        options(std::move(given)),
        trust(options.ca_file, options.authority, {options.certificate, options.key}),
        idle(options.idle_timeout) {
    // Google compresses only for a user agent that has this word in it.
    if (!options.user_agent.contains("gzip")) options.user_agent += " (gzip)";
  }

  std::expected<net::Route, std::string> route_to(const Url& url) {
    net::Route route{.origin = url, .unix_socket = options.unix_socket};
    if (!route.unix_socket.empty()) {
      if (auto fits = net::check_socket_path(route.unix_socket); !fits) return std::unexpected(fits.error());
      return route;
    }
    if (!url.tls) return route;
    if (!options.https_proxy.empty() && !net::bypasses_proxy(options.no_proxy, url)) {
      auto proxy = net::parse_proxy(options.https_proxy);
      if (!proxy) return std::unexpected(proxy.error());
      route.proxy = std::move(*proxy);
    }
    const auto context = trust.context();
    if (!context) return std::unexpected(context.error());
    route.tls = *context;
    return route;
  }

  asio::io_context& io;
  HttpClientOptions options;
  net::TrustStore trust;
  IdleConnections idle;
  std::unordered_set<std::shared_ptr<Call>> calls;
};

// One request, from `send` to its callback. It may use the pool for as long as it has `done_`.
class HttpClient::Pool::Call : public std::enable_shared_from_this<Call> {
 public:
  Call(Pool& pool, Done done, std::function<bool()> is_wanted)
      : pool_(pool), done_(std::move(done)), is_wanted_(std::move(is_wanted)), deadline_(pool.io) {}

  void start(const HttpRequest& request) {
    auto url = parse_url(request.url);
    if (!url) return refuse("the URL " + url.error());
    if (url->login) return refuse("the URL must not hold a user name or password");
    url_ = std::move(*url);
    const HttpClientOptions& options = pool_.options;
    origin_ = options.unix_socket.empty() ? (url_.tls ? "https://" : "http://") + url_.address() : options.unix_socket;

    auto bytes = net::write_request(request, url_, options.user_agent);
    if (!bytes) return refuse(fmt::format("cannot send to {}: {}", origin_, bytes.error()));
    bytes_ = std::move(*bytes);
    if (request.method == "HEAD") expect_ = MessageReader::Expect::kResponseHead;

    net::arm(deadline_, options.request_timeout);
    deadline_.async_wait([self = shared_from_this()](net::SocketError error) {
      if (!error && self->done_) self->time_out();
    });
    connection_ = pool_.idle.take(origin_);
    if (!connection_) return dial();
    may_repeat_ = request.method == "GET";
    transmit();
  }

  void cancel() {
    done_ = nullptr;
    net::disarm(deadline_);
    if (dial_) std::exchange(dial_, nullptr)->cancel();
    if (connection_) connection_->close();
  }

 private:
  void dial() {
    auto route = pool_.route_to(url_);
    if (!route) return refuse(fmt::format("cannot connect to {}: {}", origin_, route.error()));
    auto dialled = [self = shared_from_this()](std::expected<std::shared_ptr<Connection>, CallFailure> connection) {
      self->dial_.reset();
      if (!connection) return self->fail(connection.error().kind, std::move(connection.error().message));
      self->connection_ = std::move(*connection);
      self->transmit();
    };
    dial_ = std::make_shared<Dial>(pool_.io, std::move(*route), pool_.options.connect_timeout, std::move(dialled));
    dial_->start();
  }

  void transmit() {
    if (is_wanted_ && !is_wanted_()) return refuse("the call is no longer wanted");
    sent_ = true;
    connection_->round_trip(bytes_, expect_, pool_.options.max_body_bytes,
                            [self = shared_from_this()](std::expected<HttpResponse, Connection::NoResponse> response) {
                              if (!self->done_) return;
                              if (!response) return self->on_no_response(response.error());
                              self->on_response(std::move(*response));
                            });
  }

  void on_response(HttpResponse response) {
    if (connection_->reusable()) pool_.idle.put(origin_, std::exchange(connection_, nullptr));
    if (auto decoded = decode_body(response, pool_.options.max_body_bytes); !decoded) {
      return fail(Kind::kLost, fmt::format("{}: the response's body {}", origin_, decoded.error()));
    }
    finish(std::move(response));
  }

  void on_no_response(const Connection::NoResponse& why) {
    if (why.closed_in_silence && std::exchange(may_repeat_, false)) {
      connection_->close();
      return dial();
    }
    fail(Kind::kLost, fmt::format("{}: {}", origin_, why.message));
  }

  void time_out() {
    fail(Kind::kNotSent, fmt::format("{}: timed out after {} ms with no {}", origin_,
                                     pool_.options.request_timeout.count(), sent_ ? "response" : "connection"));
  }

  // Posted, because `send` may still be on the stack.
  void refuse(std::string message) {
    asio::post(pool_.io, [self = shared_from_this(), message = std::move(message)] {
      if (self->done_) self->fail(Kind::kRefused, message);
    });
  }

  // Every failure passes here: once a write has begun, on any connection, nothing may claim that it was not sent.
  void fail(Kind kind_if_unsent, std::string message) {
    finish(std::unexpected(CallFailure{sent_ ? Kind::kLost : kind_if_unsent, std::move(message)}));
  }

  void finish(HttpResult result) {
    const Done done = std::move(done_);
    cancel();
    pool_.calls.erase(shared_from_this());
    done(std::move(result));  // Last, as it may destroy the client.
  }

  Pool& pool_;
  Done done_;
  std::function<bool()> is_wanted_;
  net::SocketTimer deadline_;
  Url url_;
  std::string origin_;
  std::string bytes_;
  MessageReader::Expect expect_ = MessageReader::Expect::kResponse;
  std::shared_ptr<Dial> dial_;
  std::shared_ptr<Connection> connection_;
  bool sent_ = false;
  bool may_repeat_ = false;
};

HttpClientOptions HttpClientOptions::from_environment() {
  return {.https_proxy = either_variable("HTTPS_PROXY", "https_proxy"),
          .no_proxy = either_variable("NO_PROXY", "no_proxy")};
}

HttpClient::HttpClient(asio::io_context& io, HttpClientOptions options)
    : pool_(std::make_shared<Pool>(io, std::move(options))) {}

HttpClient::~HttpClient() {  // NOLINT(bugprone-exception-escape): cancelling a timer cannot fail.
  for (const auto& call : std::exchange(pool_->calls, {})) call->cancel();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): callers hand the request over, and its body is freed here.
void HttpClient::send(HttpRequest request, Done done, std::function<bool()> is_wanted) {
  if (!done) done = [](const HttpResult&) {};
  const auto call = std::make_shared<Pool::Call>(*pool_, std::move(done), std::move(is_wanted));
  pool_->calls.insert(call);
  call->start(request);
}

}  // namespace kedge
