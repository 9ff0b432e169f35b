#pragma once

#include <expected>
#include <memory>
#include <string>

#include "daemon/auth/tokens.h"
#include "daemon/engine/engine.h"
#include "daemon/net/sql_client.h"
#include "daemon/shell/config.h"

namespace kedge {

// Takes each of the engine's calls where it is to go. Only those to Google, or to the endpoint that stands in for it,
// get the daemon's credentials.
class Transport {
 public:
  static std::expected<std::unique_ptr<Transport>, std::string> open(boost::asio::io_context& io, const Config& config);

  using Done = std::function<void(CallResult)>;

  // A call may wait long for its token and its connection. It does not leave if it is then no longer wanted.
  void send(Call call, Done done, std::function<bool()> is_wanted = {});
  std::string credentials_source() const { return tokens_->source(); }

 private:
  Transport(boost::asio::io_context& io, const Config& config);

  void send_to_google(Call call, Done done, std::function<bool()> is_wanted);
  std::expected<Tokens*, std::string> tokens_for(const std::string& credentials);

  const Config& config_;
  HttpClient client_;
  SqlClient sql_client_;
  std::unique_ptr<Tokens> tokens_;
  std::map<std::string, std::unique_ptr<Tokens>> given_;  // by a digest of the credentials
};

}  // namespace kedge
