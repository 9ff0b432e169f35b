#pragma once

#include <cstddef>
#include <expected>
#include <functional>
#include <memory>
#include <string>

#include "daemon/net/certificates.h"
#include "daemon/net/channel.h"
#include "daemon/net/http.h"
#include "daemon/net/message_reader.h"
#include "daemon/net/socket.h"

namespace kedge::net {

// The authorities that a client trusts, and the certificate that it shows. Reading them takes time and memory, so it
// waits for the first TLS connection.
class TrustStore {
 public:
  // With neither a file nor the PEM of an authority, the system's are trusted.
  TrustStore(std::string ca_file, std::string authority, KeyPair own);

  std::expected<SSL_CTX*, std::string> context();

 private:
  std::string ca_file_;
  std::string authority_;
  KeyPair own_;
  std::shared_ptr<SSL_CTX> context_;
};

// A client's connection, plain or TLS. Whoever starts an operation keeps the connection alive until it calls back.
class Connection {
 public:
  struct NoResponse {
    std::string message;
    bool closed_in_silence = false;  // The peer closed or reset the connection before its first byte.
  };
  using Secured = std::function<void(std::expected<void, CallFailure>)>;
  using Answered = std::function<void(std::expected<HttpResponse, NoResponse>)>;

  explicit Connection(boost::asio::io_context& io);

  Socket& socket() { return channel_.socket(); }

  // Shakes hands, and holds the peer's certificate against `host`, a name or an IP address.
  void secure(SSL_CTX* context, const std::string& host, Secured done);

  // Writes `request`, which must stay valid until the callback, and reads the final response.
  void round_trip(const std::string& request, MessageReader::Expect expect, std::size_t max_body_bytes, Answered done);

  // Whether the last response left the connection fit for another request.
  bool reusable() const { return reusable_; }
  // Whether the peer has neither closed the connection nor said anything since the last response.
  bool is_quiet();

  void close() { channel_.close(); }

 private:
  // `done` travels with the pending operation. As a member it would keep its own owner alive if `io` never ran again.
  void read(Answered done);
  void on_read(SocketError error, std::size_t count, Answered done);
  HttpResponse take_response();

  Channel channel_;
  MessageReader reader_;
  MessageReader::Expect expect_ = MessageReader::Expect::kResponse;
  std::size_t max_body_bytes_ = 0;
  bool heard_ = false;
  bool write_failed_ = false;
  bool reusable_ = false;
};

}  // namespace kedge::net
