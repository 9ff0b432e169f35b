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
  return std::unexpected(CallFailure{
      CallFailure::Kind::kLost, fmt::format("the response's body holds more than {} values", limits::kAnswerValues)});
}

HttpResult with_only(const std::string& field, HttpResult result) {
  if (!result) return result;
  const auto body = result->status / 100 == 2 ? parse_object(result->body) : std::nullopt;
  json::object kept;
  if (const auto* value = body ? body->if_contains(field) : nullptr) kept[field] = *value;
  result->body = to_text(kept);
  return result;
}

}  // namespace

Transport::Transport(boost::asio::io_context& io, const Config& config)
    : config_(config), client_(io, client_options()), sql_client_(io, {.max_row_bytes = limits::kAnswerBytes}) {}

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

void Transport::send(Call call, Done done, std::function<bool()> is_wanted) {
  if (auto* request = std::get_if<SqlRequest>(&call.request))
    return sql_client_.send(std::move(*request), std::move(done), std::move(is_wanted));
  auto* outside = std::get_if<OutsideRequest>(&call.request);
  if (!outside) return send_to_google(std::move(call), std::move(done), std::move(is_wanted));
  const auto answered = [done = std::move(done), kept = outside->kept_field](HttpResult result) {
    done(with_only(kept, within_limits(std::move(result))));
  };
  client_.send(std::move(outside->http), answered, std::move(is_wanted));
}

void Transport::send_to_google(Call call, Done done, std::function<bool()> is_wanted) {
  auto& to_google = std::get<HttpRequest>(call.request);
  if (const auto allowed = check_destination(to_google.url); !allowed) {
    return done(std::unexpected(CallFailure{CallFailure::Kind::kRefused, allowed.error()}));
  }
  const auto found = tokens_for(call.credentials);
  if (!found) return done(std::unexpected(CallFailure{CallFailure::Kind::kRefused, found.error()}));
  auto* tokens = *found;
  const auto principal = tokens == tokens_.get() ? config_.principal_for(call.space) : Principal();
  tokens->authorise(principal, [this, tokens, principal, request = std::move(to_google), done = std::move(done),
                                is_wanted = std::move(is_wanted)](std::expected<Headers, CallFailure> headers) mutable {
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
