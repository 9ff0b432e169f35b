#pragma once

#include <gmock/gmock.h>

#include <boost/json/value.hpp>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/auth/tokens.h"
#include "daemon/net/http_server.h"
#include "tests/daemon/net/scratch_folder.h"

namespace kedge::test {

using Form = std::map<std::string, std::string>;

// Fails the test unless the body is labelled and escaped as a form.
Form form_of(const HttpRequest& request);

// The PEM of the one RSA key that the tests use.
const std::string& private_key();

// A JWT's header and claims as {"header": ..., "claims": ...}; null unless `private_key` signed it with RS256.
boost::json::value verified(const std::string& jwt);

// One loopback server that stands in for every service that gives tokens. The endpoint, the metadata host and the URLs
// in the files all lead to it, and the environment and the clock are the test's own.
class TokenServiceFixture : public testing::Test {
 protected:
  TokenServiceFixture();
  ~TokenServiceFixture() override;

  boost::json::object key_file() const;
  static boost::json::object user_file();
  boost::json::object external_file(boost::json::object source) const;
  std::string iam_url(const std::string& account) const;

  // These return the error, if there is one.
  std::string load();
  std::string load(const boost::json::object& file);
  std::string load_text(const std::string& text);

  // "Bearer TOKEN[ for QUOTA_PROJECT]", "no token", "refused: ..." or "not sent: ...". Empty while it waits.
  std::shared_ptr<std::string> begin(const Principal& principal = {});
  std::string authorise(const Principal& principal = {});
  void reject(const std::string& token, const Principal& principal = {});
  // Runs until the client has no call in flight.
  void settle();

  ScratchFolder folder;
  std::map<std::string, std::string> environment;
  std::chrono::system_clock::time_point now{std::chrono::sys_days(std::chrono::year(2030) / 1 / 1)};
  AuthOptions options;
  std::string base_url;

  std::vector<HttpRequest> requests;
  // The next answers; std::nullopt hangs up. When there are none, request N gets the token "tN", good for an hour.
  std::deque<std::optional<HttpResponse>> answers;

  std::unique_ptr<Tokens> tokens;

 private:
  void serve(HttpRequest request, const HttpServer::Respond& respond);

  // The server has a loop of its own, so that the client's runs dry when it has nothing to wait for.
  std::unique_ptr<boost::asio::io_context> server_io_;
  std::unique_ptr<boost::asio::io_context> client_io_;
  std::unique_ptr<HttpServer> server_;
  std::unique_ptr<HttpClient> client_;
};

}  // namespace kedge::test
