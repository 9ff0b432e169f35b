#pragma once

#include <chrono>
#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "daemon/net/http.h"
#include "daemon/net/http_client.h"

namespace kedge {

struct AuthOptions {
  std::string credentials_file;
  // In place of all other sources: a service account's key in JSON, or an access token. It comes from a manifest, so
  // it may name no file, and no token endpoint but Google's.
  std::string given;
  std::string quota_project;
  // False when the cloud is a stand-in on loopback: then only `credentials_file` and GOOGLE_OAUTH_ACCESS_TOKEN count,
  // and with neither, calls carry no token.
  bool ambient = true;
  // Where calls to Google go in place of Google's hosts: --endpoint. It covers token calls too.
  std::string endpoint;

  // If empty, the process's own.
  std::function<std::optional<std::string>(const std::string& name)> environment;
  std::function<std::chrono::system_clock::time_point()> clock = std::chrono::system_clock::now;
};

// On whose behalf a call is made.
struct Principal {
  std::string service_account;  // to impersonate; empty for the daemon's own credentials
  std::string quota_project;    // empty for the daemon's own
};

// Finds credentials in Google's order and keeps access tokens fresh. Use it from the thread that runs the client.
class Tokens {
 public:
  using Done = std::function<void(std::expected<Headers, CallFailure>)>;

  // Reads files but calls nobody. The error names the file and what is wrong with it.
  static std::expected<std::unique_ptr<Tokens>, std::string> load(HttpClient& client, AuthOptions options);

  // Drops the callers that wait, without calling back.
  virtual ~Tokens() = default;

  // Gives the headers that authorise one call: from inside this call if a token, or a recent failure, is at hand.
  // A failure is never kLost.
  virtual void authorise(const Principal& principal, Done done) = 0;

  // The API answered 401 to these headers, so their token is not used again. That does not hold for a token given in
  // the environment, nor once several new ones were rejected within a minute: another would fare no better.
  virtual void reject(const Principal& principal, const Headers& headers) = 0;

  // Where the credentials come from, for the log.
  virtual std::string source() const = 0;
};

}  // namespace kedge
