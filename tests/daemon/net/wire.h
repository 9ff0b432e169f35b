#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

// The other end of a connection, on blocking sockets, sharing no code with what it tests.
namespace kedge::test {

// Self-signed, so a client trusts it by taking `pem` as its authority.
struct Certificate {
  // `names` reads like "DNS:localhost,IP:127.0.0.1". The common name is always localhost.
  static Certificate issue(const std::string& names, int days_left = 1);

  std::string pem;
  std::shared_ptr<SSL_CTX> context;
};

class Wire {
 public:
  static Wire to_port(std::uint16_t port);
  static Wire to_path(const std::string& path);

  explicit Wire(int descriptor);
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  // Under TLS, it closes with no goodbye.
  ~Wire();

  bool accept_tls(const Certificate& certificate);
  std::string server_name() const;
  void end_tls();
  // Closes the sending side, and returns once the peer's kernel knows.
  void hang_up();

  void write(std::string_view bytes);
  // The head and as much body as Content-Length says; at the end of the stream, whatever is left.
  std::string read_message();
  std::string read_some();
  std::string read_to_end();

 private:
  bool fill();

  int descriptor_;
  SSL* tls_ = nullptr;
  std::string unread_;
};

// A loopback port that runs one script for each connection, in order, on a thread of its own. With no scripts, it
// refuses connections.
class ScriptedServer {
 public:
  using Script = std::function<void(Wire&)>;

  explicit ScriptedServer(std::vector<Script> scripts);
  ~ScriptedServer();

  std::string port() const { return std::to_string(port_); }
  std::string url(const std::string& base = "http://127.0.0.1") const { return base + ":" + port() + "/"; }

  bool has_unserved_caller() const;

 private:
  int descriptor_;
  std::uint16_t port_ = 0;
  std::jthread thread_;
};

// A 200 with that body. `headers` are whole lines.
std::string ok(const std::string& body, const std::string& headers = "");

// Reads one request, writes `bytes` and closes.
ScriptedServer::Script answer(std::string bytes);

// Leaves a socket file on which nobody listens, as a killed process does.
void leave_stale_socket(const std::string& path);

}  // namespace kedge::test
