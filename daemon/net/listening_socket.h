#pragma once

#include <sys/types.h>

#include <cstdint>
#include <expected>
#include <memory>
#include <string>

namespace kedge::net {

// A socket that is bound and listens. A Unix socket's file goes when this does.
class ListeningSocket {
 public:
  using Opened = std::expected<std::unique_ptr<ListeningSocket>, std::string>;

  // HOST:PORT, [IPV6]:PORT, or :PORT for every interface.
  static Opened tcp(const std::string& address);
  static Opened unix_domain(const std::string& path, mode_t mode);

  explicit ListeningSocket(int family);
  ListeningSocket(const ListeningSocket&) = delete;
  ListeningSocket& operator=(const ListeningSocket&) = delete;
  ~ListeningSocket();

  int family() const { return family_; }
  std::uint16_t port() const { return port_; }
  // The caller now has to close the descriptor.
  int release();

 private:
  int family_;
  int descriptor_;
  std::uint16_t port_ = 0;
  std::string path_;
  ino_t inode_ = 0;
};

// Fails if the path does not fit in a socket address.
std::expected<void, std::string> check_socket_path(const std::string& path);

}  // namespace kedge::net
