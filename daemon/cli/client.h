#pragma once

#include <expected>
#include <map>
#include <memory>
#include <string>

#include "daemon/cli/commands.h"
#include "daemon/net/http_client.h"
#include "reconcilers/schema/json.h"

namespace kedge {

// Talks to the daemon's own routes, one request at a time.
class Client {
 public:
  struct Refusal {
    std::string message;
    json::object status;  // empty if the daemon did not answer
  };
  using Answered = std::expected<json::object, Refusal>;

  explicit Client(const Arguments& arguments);
  ~Client();

  // Parameters with no value are left out.
  Answered get(const std::string& route, const std::map<std::string, std::string>& parameters = {});
  Answered post(const std::string& route, const json::object& body);

 private:
  Answered call(HttpRequest request);

  std::string place_;  // the socket's path, or the server's URL
  std::string routes_;
  std::string advice_;  // for when it cannot be reached
  std::string fault_;   // in the kubeconfig
  std::unique_ptr<boost::asio::io_context> io_;
  std::unique_ptr<HttpClient> http_;
};

}  // namespace kedge
