#include "daemon/cli/client.h"

#include <fmt/format.h>

#include <boost/asio/io_context.hpp>

#include "daemon/cli/kubeconfig.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

constexpr const char* kDefaultSocket = "/run/kedge/kedge.sock";
constexpr const char* kRoutes = "/kedge/v1/";

}  // namespace

Client::Client(const Arguments& arguments) : io_(std::make_unique<boost::asio::io_context>(1)) {
  HttpClientOptions options;
  if (arguments.kubeconfig.empty()) {
    place_ = options.unix_socket = arguments.socket.empty() ? kDefaultSocket : arguments.socket;
    routes_ = fmt::format("http://localhost{}", kRoutes);
    advice_ = "Is `kedge serve` running? Name its socket with --socket or KEDGE_SOCKET.";
  } else if (const auto config = read_kubeconfig(arguments.kubeconfig)) {
    options = HttpClientOptions::from_environment();
    options.authority = config->authority;
    options.certificate = config->client.certificate;
    options.key = config->client.key;
    place_ = config->server;
    routes_ = place_ + kRoutes;
    advice_ =
        fmt::format("Is `kedge serve --listen` running, on the data directory that issued {}?", arguments.kubeconfig);
  } else {
    fault_ = config.error();
  }
  // A plan of many resources takes as long as their quota makes it.
  options.request_timeout = std::chrono::hours(2);
  options.max_body_bytes = 8 * limits::kApplyBytes;
  http_ = std::make_unique<HttpClient>(*io_, std::move(options));
}

Client::~Client() = default;

Client::Answered Client::get(const std::string& route, const std::map<std::string, std::string>& parameters) {
  auto url = routes_ + route;
  for (const auto& [name, value] : parameters) {
    if (!value.empty()) url = with_query(url, name, value);
  }
  return call({.method = "GET", .url = url});
}

Client::Answered Client::post(const std::string& route, const json::object& body) {
  auto text = to_text(body);
  if (text.size() > limits::kApplyBytes) {
    return std::unexpected(
        Refusal{fmt::format("the manifests come to more than {} MiB; give them in parts", limits::kApplyBytes >> 20)});
  }
  return call({"POST", routes_ + route, {{"Content-Type", "application/json"}}, std::move(text)});
}

Client::Answered Client::call(HttpRequest request) {
  if (!fault_.empty()) return std::unexpected(Refusal{fault_});
  HttpResult result;
  http_->send(std::move(request), [&](HttpResult done) {
    result = std::move(done);
    io_->stop();
  });
  io_->restart();
  io_->run();
  if (!result && result.error().kind == CallFailure::Kind::kLost) {
    return std::unexpected(Refusal{fmt::format("the daemon at {} did not answer, and may or may not have acted: {}",
                                               place_, result.error().message)});
  }
  if (!result) {
    return std::unexpected(Refusal{fmt::format("cannot reach the daemon: {}\n{}", result.error().message, advice_)});
  }
  auto body = parse_object(result->body);
  if (!body)
    return std::unexpected(Refusal{fmt::format("{} answered {}, and not as kedge does", place_, result->status)});
  if (result->status == 200) return std::move(*body);
  return std::unexpected(Refusal{text_at(*body, "message"), std::move(*body)});
}

}  // namespace kedge
