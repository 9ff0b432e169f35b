#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "daemon/net/http_client.h"
#include "tests/daemon/net/loop.h"
#include "tests/daemon/net/scratch_folder.h"
#include "tests/daemon/net/wire.h"

namespace kedge::test {

// "200 body" or "lost: message", so that one comparison checks a result and shows it when it fails.
inline std::string summary(const HttpResult& result) {
  if (result) return std::to_string(result->status) + " " + result->body;
  const CallFailure& failure = result.error();
  if (failure.kind == CallFailure::Kind::kLost) return "lost: " + failure.message;
  return (failure.kind == CallFailure::Kind::kRefused ? "refused: " : "not sent: ") + failure.message;
}

class ClientFixture : public testing::Test {
 protected:
  // The first call makes the client from `options`.
  HttpResult send(HttpRequest request) {
    if (!client) client = std::make_unique<HttpClient>(io, options);
    std::optional<HttpResult> result;
    client->send(std::move(request), [&](HttpResult given) { result = std::move(given); });
    EXPECT_FALSE(result) << "called back from inside send";
    run_until(io, [&] { return result.has_value(); });
    return *result;
  }

  std::string get(const std::string& url) { return summary(send({"GET", url})); }
  std::string post(const std::string& url) { return summary(send({"POST", url, {}, "{}"})); }

  ScratchFolder folder;
  boost::asio::io_context io;
  HttpClientOptions options;
  std::unique_ptr<HttpClient> client;
};

}  // namespace kedge::test
