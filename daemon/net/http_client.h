#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "daemon/net/http.h"

namespace kedge {

struct HttpClientOptions {
  std::string ca_file;      // Trusted in place of the system's authorities.
  std::string authority;    // The same, in PEM.
  std::string certificate;  // In PEM, to show to a server that asks for one.
  std::string key;
  std::string https_proxy;  // http://[user:password@]host[:port]
  std::string no_proxy;
  std::string unix_socket;  // If set, every request goes here, whatever host its URL names.
  std::string user_agent = "kedge";
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(10);
  std::chrono::milliseconds request_timeout = std::chrono::seconds(60);
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(50);
  std::size_t max_body_bytes = std::size_t{32} << 20;  // of a response, once decompressed

  // The defaults, with HTTPS_PROXY and NO_PROXY (or their lower-case twins).
  static HttpClientOptions from_environment();
};

// HTTP/1.1 over pooled keep-alive connections, with certificates and host names verified. It follows no redirect, and
// sends nothing twice but a GET that met a connection which the peer had closed. Use it from the thread that runs `io`.
class HttpClient {
 public:
  using Done = std::function<void(HttpResult)>;

  HttpClient(boost::asio::io_context& io, HttpClientOptions options);
  // Drops what is in flight, without calling back.
  ~HttpClient();

  // Calls `done` once, and never from inside this call. A `Host` header in the request replaces the URL's, but the
  // certificate is still held against the URL. Idle connections do not keep `io` running.
  // If `is_wanted` says no once there is a connection, nothing is sent.
  void send(HttpRequest request, Done done, std::function<bool()> is_wanted = {});

 private:
  class Pool;
  std::shared_ptr<Pool> pool_;
};

}  // namespace kedge
