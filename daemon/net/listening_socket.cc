#include "daemon/net/listening_socket.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "daemon/net/ascii.h"

namespace kedge::net {
namespace {

constexpr std::size_t kMaxSocketPathBytes = sizeof(sockaddr_un::sun_path) - 1;

std::unexpected<std::string> cannot_listen(std::string_view where, std::string_view why) {
  return std::unexpected(fmt::format("cannot listen on {}: {}", where, why));
}

std::string describe(int error) { return std::generic_category().message(error); }

int open_socket(int family) { return socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

void set_option(int descriptor, int level, int name, int value) {
  setsockopt(descriptor, level, name, &value, sizeof value);
}

std::uint16_t bound_port(int descriptor) {
  sockaddr_in6 address{};  // An IPv4 address is shorter, and has its port in the same place.
  socklen_t size = sizeof address;
  getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

std::expected<void, std::string> remove_stale_socket(const std::string& path, const sockaddr_un& address) {
  struct stat file{};
  if (lstat(path.c_str(), &file) != 0) return {};  // If more is wrong than its absence, bind will say so.
  if (!S_ISSOCK(file.st_mode)) return std::unexpected("it exists and is not a socket; move it or choose another path");

  const int probe = open_socket(AF_UNIX);
  if (probe < 0) return std::unexpected(describe(errno));
  const int error = connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
  close(probe);
  if (error == 0 || error == EAGAIN) return std::unexpected("another process is listening there");
  if (error != ECONNREFUSED) return std::unexpected(describe(error));
  if (unlink(path.c_str()) != 0) return std::unexpected("the old socket cannot be removed: " + describe(errno));
  return {};
}

}  // namespace

std::expected<void, std::string> check_socket_path(const std::string& path) {
  if (path.empty() || path.contains('\0')) return std::unexpected("that is not a path");
  if (path.size() > kMaxSocketPathBytes) {
    return std::unexpected(fmt::format("the path is too long for a socket ({} bytes, at most {}); choose a shorter one",
                                       path.size(), kMaxSocketPathBytes));
  }
  return {};
}

ListeningSocket::ListeningSocket(int family) : family_(family), descriptor_(open_socket(family)) {}

ListeningSocket::~ListeningSocket() {
  // A successor may have put its own socket at the path.
  struct stat file{};
  if (!path_.empty() && lstat(path_.c_str(), &file) == 0 && file.st_ino == inode_) unlink(path_.c_str());
  if (descriptor_ >= 0) close(descriptor_);
}

int ListeningSocket::release() { return std::exchange(descriptor_, -1); }

ListeningSocket::Opened ListeningSocket::tcp(const std::string& address) {
  const auto colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  const std::string port = colon == std::string::npos ? "" : address.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (!ascii::to_uint16(port) || (host.contains(':') && !bracketed)) {
    return cannot_listen(address, "write it as HOST:PORT, [IPV6]:PORT or :PORT, with a port up to 65535");
  }
  if (bracketed) host = host.substr(1, host.size() - 2);

  const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.empty() ? nullptr : host.c_str(), port.c_str(), &hints, &found); error != 0) {
    return cannot_listen(address, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);

  // IPv6's wildcard takes IPv4 as well. For a name such as localhost, IPv4 is what more clients try.
  const int preferred = host.empty() ? AF_INET6 : AF_INET;
  int error = 0;
  for (const bool first_choice : {true, false}) {
    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
      if ((entry->ai_family == preferred) != first_choice) continue;
      auto result = std::make_unique<ListeningSocket>(entry->ai_family);
      const int descriptor = result->descriptor_;
      if (descriptor >= 0) {
        set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1);
        if (entry->ai_family == AF_INET6) set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 0);
        if (bind(descriptor, entry->ai_addr, entry->ai_addrlen) == 0 && listen(descriptor, SOMAXCONN) == 0) {
          result->port_ = bound_port(descriptor);
          return result;
        }
      }
      error = errno;
      // Moving on to the name's next address would hide that two servers were given one port.
      if (error == EADDRINUSE) return cannot_listen(address, describe(error));
    }
  }
  return cannot_listen(address, describe(error));
}

ListeningSocket::Opened ListeningSocket::unix_domain(const std::string& path, mode_t mode) {
  if (auto fits = check_socket_path(path); !fits) return cannot_listen(path, fits.error());
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, path.size());
  if (auto removed = remove_stale_socket(path, address); !removed) return cannot_listen(path, removed.error());

  auto result = std::make_unique<ListeningSocket>(AF_UNIX);
  const int descriptor = result->descriptor_;
  // Linux gives the file the socket's own mode less the umask, so it is never wider than asked; chmod then restores
  // what the umask took. Changing the umask instead would affect every thread.
  struct stat file{};
  if (descriptor < 0 || fchmod(descriptor, mode) != 0 ||
      bind(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      lstat(path.c_str(), &file) != 0) {
    return cannot_listen(path, describe(errno));
  }
  result->path_ = path;
  result->inode_ = file.st_ino;
  if (chmod(path.c_str(), mode) != 0 || listen(descriptor, SOMAXCONN) != 0) return cannot_listen(path, describe(errno));
  return result;
}

}  // namespace kedge::net
