#include "daemon/net/channel.h"

#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <utility>

namespace kedge::net {

namespace asio = boost::asio;

struct Channel::Tls {
  Tls(Socket& socket, SSL* handle) : stream(socket, handle) {}
  asio::ssl::stream<Socket&> stream;
};

Channel::Channel(Socket socket) : socket_(std::move(socket)) {}
Channel::~Channel() = default;

void Channel::close() {
  SocketError ignored;
  std::ignore = socket_.close(ignored);
}

SSL* Channel::tls() { return tls_ ? tls_->stream.native_handle() : nullptr; }

SSL* Channel::begin_tls(SSL_CTX* context) {
  if (SSL* handle = SSL_new(context)) tls_ = std::make_unique<Tls>(socket_, handle);
  return tls();
}

void Channel::shake_hands(Side side, std::function<void(SocketError)> done) {
  tls_->stream.async_handshake(side == Side::kServer ? asio::ssl::stream_base::server : asio::ssl::stream_base::client,
                               std::move(done));
}

void Channel::read_some(std::span<char> space, Transferred done) {
  const asio::mutable_buffer buffer(space.data(), space.size());
  if (tls_) return tls_->stream.async_read_some(buffer, std::move(done));
  socket_.async_read_some(buffer, std::move(done));
}

void Channel::write_some(std::string_view bytes, Transferred done) {
  if (tls_) return tls_->stream.async_write_some(asio::buffer(bytes), std::move(done));
  socket_.async_write_some(asio::buffer(bytes), std::move(done));
}

void Channel::write(std::string_view bytes, Transferred done) {
  if (tls_) return asio::async_write(tls_->stream, asio::buffer(bytes), std::move(done));
  asio::async_write(socket_, asio::buffer(bytes), std::move(done));
}

}  // namespace kedge::net
