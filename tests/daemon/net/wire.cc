#include "tests/daemon/net/wire.h"

#include <netinet/in.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <utility>

namespace kedge::test {
namespace {

constexpr long kSecondsPerDay = 86400;
constexpr timeval kSocketPatience{.tv_sec = 30};

void require(bool done, const char* what) {
  if (!done) throw std::runtime_error(std::string("the test cannot ") + what);
}

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

sockaddr_un at_path(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

// `attach` is bind or connect.
template <class Address>
int open_socket(const Address& address, int (*attach)(int, const sockaddr*, socklen_t)) {
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const int descriptor = socket(generic->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  require(attach(descriptor, generic, sizeof address) == 0, "open a socket");
  return descriptor;
}

// OpenSSL writes with no MSG_NOSIGNAL. Ignoring the signal for the whole process would hide the same fault in kedge.
void block_broken_pipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

Certificate Certificate::issue(const std::string& names, int days_left) {
  const std::shared_ptr<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::shared_ptr<X509> owner(X509_new(), X509_free);
  X509* x509 = owner.get();
  X509_set_version(x509, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(x509), -10 * kSecondsPerDay);
  X509_gmtime_adj(X509_getm_notAfter(x509), days_left * kSecondsPerDay);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(x509), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("localhost"), -1, -1, 0);
  X509_set_issuer_name(x509, X509_get_subject_name(x509));
  X509_set_pubkey(x509, key.get());
  if (!names.empty()) {
    X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, names.c_str());
    X509_add_ext(x509, extension, -1);
    X509_EXTENSION_free(extension);
  }
  require(X509_sign(x509, key.get(), EVP_sha256()) > 0, "sign a certificate");

  const std::shared_ptr<BIO> out(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_X509(out.get(), x509);
  char* text = nullptr;
  const long size = BIO_get_mem_data(out.get(), &text);
  Certificate result{std::string(text, size), {SSL_CTX_new(TLS_server_method()), SSL_CTX_free}};
  SSL_CTX_use_certificate(result.context.get(), x509);
  SSL_CTX_use_PrivateKey(result.context.get(), key.get());
  return result;
}

Wire Wire::to_port(std::uint16_t port) { return Wire(open_socket(loopback(port), connect)); }

Wire Wire::to_path(const std::string& path) { return Wire(open_socket(at_path(path), connect)); }

Wire::Wire(int descriptor) : descriptor_(descriptor) {
  setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &kSocketPatience, sizeof kSocketPatience);
}

Wire::~Wire() {
  SSL_free(tls_);
  close(descriptor_);
}

bool Wire::accept_tls(const Certificate& certificate) {
  tls_ = SSL_new(certificate.context.get());
  return SSL_set_fd(tls_, descriptor_) == 1 && SSL_accept(tls_) == 1;
}

std::string Wire::server_name() const {
  const char* name = SSL_get_servername(tls_, TLSEXT_NAMETYPE_host_name);
  return name == nullptr ? "" : name;
}

void Wire::end_tls() { SSL_shutdown(tls_); }

void Wire::hang_up() {
  shutdown(descriptor_, SHUT_WR);
  int unacknowledged = 0;
  while (ioctl(descriptor_, TIOCOUTQ, &unacknowledged) == 0 && unacknowledged > 0) std::this_thread::yield();
}

void Wire::write(std::string_view bytes) {
  if (tls_ != nullptr) {
    SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size()));
  } else {
    send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
}

bool Wire::fill() {
  std::array<char, 16384> piece;
  errno = 0;
  const ssize_t count =
      tls_ != nullptr ? SSL_read(tls_, piece.data(), piece.size()) : recv(descriptor_, piece.data(), piece.size(), 0);
  require(count > 0 || errno != EAGAIN, "wait any longer for the peer");
  if (count > 0) unread_.append(piece.data(), count);
  return count > 0;
}

std::string Wire::read_message() {
  constexpr std::string_view kEndOfHead = "\r\n\r\n";
  constexpr std::string_view kLength = "Content-Length: ";
  while (!unread_.contains(kEndOfHead)) {
    if (!fill()) return std::exchange(unread_, {});
  }
  std::size_t size = unread_.find(kEndOfHead) + kEndOfHead.size();
  if (const auto at = unread_.find(kLength); at < size) size += std::stoul(unread_.substr(at + kLength.size(), 20));
  while (unread_.size() < size) {
    if (!fill()) break;
  }
  std::string message = unread_.substr(0, size);
  unread_.erase(0, size);
  return message;
}

std::string Wire::read_some() {
  if (unread_.empty()) fill();
  return std::exchange(unread_, {});
}

std::string Wire::read_to_end() {
  std::string all;
  for (std::string piece = read_some(); !piece.empty(); piece = read_some()) all += piece;
  return all;
}

ScriptedServer::ScriptedServer(std::vector<Script> scripts) : descriptor_(open_socket(loopback(0), bind)) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size);
  port_ = ntohs(address.sin_port);
  if (scripts.empty()) return;
  require(listen(descriptor_, SOMAXCONN) == 0, "listen");
  thread_ = std::jthread([this, scripts = std::move(scripts)] {
    block_broken_pipe();
    for (const Script& script : scripts) {
      const int accepted = accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC);
      if (accepted < 0) return;
      Wire wire(accepted);
      script(wire);
    }
  });
}

ScriptedServer::~ScriptedServer() {
  shutdown(descriptor_, SHUT_RDWR);
  thread_ = {};
  close(descriptor_);
}

bool ScriptedServer::has_unserved_caller() const {
  pollfd waiting{.fd = descriptor_, .events = POLLIN};
  return poll(&waiting, 1, 0) == 1;
}

std::string ok(const std::string& body, const std::string& headers) {
  return "HTTP/1.1 200 OK\r\n" + headers + "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

ScriptedServer::Script answer(std::string bytes) {
  return [bytes = std::move(bytes)](Wire& wire) {
    wire.read_message();
    wire.write(bytes);
  };
}

void leave_stale_socket(const std::string& path) { close(open_socket(at_path(path), bind)); }

}  // namespace kedge::test
