#pragma once

#include <expected>
#include <filesystem>
#include <memory>
#include <string>

#include "daemon/api/api.h"
#include "daemon/net/http_server.h"
#include "daemon/shell/checkup.h"
#include "daemon/shell/config.h"

namespace kedge {

class TlsAccess;

// Listens for the API's requests, and finds out who makes each.
class ApiServer {
 public:
  // `check_self` gives those checks of `kedge doctor` that need no call.
  static std::expected<std::unique_ptr<ApiServer>, std::string> open(boost::asio::io_context& io, const Config& config,
                                                                     const std::filesystem::path& data_dir,
                                                                     Backend& backend,
                                                                     std::function<Checks()> check_self);

 private:
  std::shared_ptr<TlsAccess> tls_;
  std::unique_ptr<HttpServer> socket_;
};

// As the journal names a caller.
std::string user_text(unsigned uid);

}  // namespace kedge
