#include "daemon/shell/transport.h"

#include <fmt/core.h>

#include <cstdlib>

#include "daemon/net/endpoint.h"
#include "reconcilers/schema/allowance.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::optional<std::string> from_environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value ? std::optional<std::string>(value) : std::nullopt;
}

HttpClientOptions client_options() {
  auto options = HttpClientOptions::from_environment();
  options.user_agent = "kedge/" + this_version().version();
  options.max_body_bytes = limits::kAnswerBytes;
  return options;
}

HttpResult within_limits(HttpResult result) {
  if (!result || !has_more_values(result->body, limits::kAnswerValues)) return result;
  return std::unexpected(HttpFailure{
      HttpFailure::Kind::kLost, fmt::format("the response's body holds more than {} values", limits::kAnswerValues)});
}

}  // namespace

Transport::Transport(boost::asio::io_context& io, const Config& config)
    : config_(config), client_(io, client_options()) {}

std::expected<std::unique_ptr<Transport>, std::string> Transport::open(boost::asio::io_context& io,
                                                                       const Config& config) {
  std::unique_ptr<Transport> transport(new Transport(io, config));
  auto tokens = Tokens::load(transport->client_, {.credentials_file = config.credentials,
                                                  .quota_project = config.principal.quota_project,
                                                  .ambient = !is_plain_http(config.endpoint),
                                                  .endpoint = config.endpoint,
                                                  .environment = from_environment});
  if (!tokens) return std::unexpected(tokens.error());
  transport->tokens_ = std::move(*tokens);
  return transport;
}

std::expected<Tokens*, std::string> Transport::tokens_for(const std::string& credentials) {
  if (credentials.empty() || is_plain_http(config_.endpoint)) return tokens_.get();
  auto& tokens = given_[digest(credentials)];
  if (tokens) return tokens.get();
  auto loaded = Tokens::load(client_, {.given = credentials, .ambient = false, .endpoint = config_.endpoint});
  if (!loaded) return std::unexpected(loaded.error());
  return (tokens = std::move(*loaded)).get();
}

void Transport::send(Call call, HttpClient::Done done, std::function<bool()> is_wanted) {
  if (const auto allowed = check_destination(call.request.url); !allowed) {
    return done(std::unexpected(HttpFailure{HttpFailure::Kind::kRefused, allowed.error()}));
  }
  const auto found = tokens_for(call.credentials);
  if (!found) return done(std::unexpected(HttpFailure{HttpFailure::Kind::kRefused, found.error()}));
  auto* tokens = *found;
  const auto principal = tokens == tokens_.get() ? config_.principal_for(call.space) : Principal();
  tokens->authorise(principal, [this, tokens, principal, request = std::move(call.request), done = std::move(done),
                                is_wanted = std::move(is_wanted)](std::expected<Headers, HttpFailure> headers) mutable {
    if (!headers) return done(std::unexpected(std::move(headers.error())));
    request.headers.insert(request.headers.end(), headers->begin(), headers->end());
    client_.send(
        redirect_to(config_.endpoint, std::move(request)),
        [tokens, principal, headers = std::move(*headers), done = std::move(done)](HttpResult result) {
          if (result && result->status == 401) tokens->reject(principal, headers);
          done(within_limits(std::move(result)));
        },
        std::move(is_wanted));
  });
}

}  // namespace kedge
