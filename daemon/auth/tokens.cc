#include "daemon/auth/tokens.h"

#include <map>
#include <type_traits>
#include <utility>

#include "daemon/auth/exchange.h"
#include "daemon/auth/lookup.h"
#include "daemon/auth/token_cache.h"
#include "daemon/net/ascii.h"
#include "daemon/net/endpoint.h"

namespace kedge {
namespace {

using auth::TokenCache;

constexpr std::string_view kBearer = "Bearer ";

// The name becomes part of a URL's path.
bool is_account(std::string_view name) {
  return ascii::lowered(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789@._-") == std::string::npos;
}

std::shared_ptr<TokenCache> acting_as(const auth::Channel& channel, const auth::Impersonation& step,
                                      const std::shared_ptr<TokenCache>& source) {
  return std::make_shared<TokenCache>(
      [channel, step, source](auth::Granted done) { auth::impersonate(channel, step, source, std::move(done)); },
      channel.clock);
}

// Null if there are no credentials.
std::shared_ptr<TokenCache> cache_for(const auth::Channel& channel, const auth::Credentials& credentials) {
  auto cache = std::visit(
      [&]<class Credential>(const Credential& first) -> std::shared_ptr<TokenCache> {
        if constexpr (std::is_same_v<Credential, auth::NoCredentials>) {
          return nullptr;
        } else {
          return std::make_shared<TokenCache>(
              [channel, first](const auth::Granted& done) { auth::exchange(channel, first, done); }, channel.clock);
        }
      },
      credentials.first);
  for (const auto& step : credentials.then) cache = acting_as(channel, step, cache);
  return cache;
}

class CachedTokens final : public Tokens {
 public:
  CachedTokens(auth::Channel channel, const auth::Credentials& credentials, std::string quota_project)
      : channel_(std::move(channel)),
        description_(credentials.description),
        quota_project_(std::move(quota_project)),
        files_quota_project_(credentials.quota_project),
        own_(cache_for(channel_, credentials)) {}

  void authorise(const Principal& principal, Done done) override {
    if (!is_account(principal.service_account)) {
      return done(std::unexpected(CallFailure{
          CallFailure::Kind::kRefused, "the service account to impersonate must be an e-mail address or a unique id"}));
    }
    Headers headers;
    const std::string& project = principal.quota_project.empty() ? quota_project_ : principal.quota_project;
    if (!project.empty()) headers.emplace_back("x-goog-user-project", project);
    if (!own_) return done(std::move(headers));

    cache_of(principal).get([headers = std::move(headers), done = std::move(done)](const TokenCache::Result& token) {
      if (!token) return done(std::unexpected(token.error()));
      Headers all{{"Authorization", std::string(kBearer) + *token}};
      all.insert(all.end(), headers.begin(), headers.end());
      done(std::move(all));
    });
  }

  void reject(const Principal& principal, const Headers& headers) override {
    const std::string_view value = header(headers, "Authorization");
    if (own_ && value.starts_with(kBearer)) cache_of(principal).reject(value.substr(kBearer.size()));
  }

  std::string source() const override { return description_; }

 private:
  TokenCache& cache_of(const Principal& principal) {
    if (principal.service_account.empty()) return *own_;
    auto& cache = by_account_[principal.service_account];
    if (!cache) {
      // A configured quota project may be open to the impersonated account alone; the file's belongs to the caller.
      cache = acting_as(channel_, {.account = principal.service_account, .quota_project = files_quota_project_}, own_);
    }
    return *cache;
  }

  auth::Channel channel_;
  std::string description_;
  std::string quota_project_;
  std::string files_quota_project_;
  std::shared_ptr<TokenCache> own_;
  std::map<std::string, std::shared_ptr<TokenCache>> by_account_;
};

}  // namespace

std::expected<std::unique_ptr<Tokens>, std::string> Tokens::load(HttpClient& client, AuthOptions options) {
  if (!options.endpoint.empty()) {
    if (auto checked = check_endpoint(options.endpoint); !checked) return std::unexpected(checked.error());
  }
  const auto credentials = auth::find_credentials(options);
  if (!credentials) return std::unexpected(credentials.error());
  auto quota_project = auth::find_quota_project(options, *credentials);
  if (!quota_project) return std::unexpected(quota_project.error());
  return std::make_unique<CachedTokens>(auth::Channel{client, std::move(options.endpoint), std::move(options.clock)},
                                        *credentials, std::move(*quota_project));
}

}  // namespace kedge
