#pragma once

#include <openssl/types.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "daemon/net/socket.h"

namespace kedge::net {

// A socket, with TLS on it or without. It must live, as must the bytes, until each operation has called back.
class Channel {
 public:
  using Transferred = std::function<void(SocketError, std::size_t)>;
  enum class Side { kClient, kServer };

  explicit Channel(Socket socket);
  ~Channel();

  Socket& socket() { return socket_; }
  bool is_open() const { return socket_.is_open(); }
  void close();

  // Null until `begin_tls`, and after one that failed.
  SSL* tls();
  SSL* begin_tls(SSL_CTX* context);
  void shake_hands(Side side, std::function<void(SocketError)> done);

  void read_some(std::span<char> space, Transferred done);
  void write_some(std::string_view bytes, Transferred done);
  void write(std::string_view bytes, Transferred done);

 private:
  struct Tls;

  Socket socket_;
  std::unique_ptr<Tls> tls_;
};

}  // namespace kedge::net
