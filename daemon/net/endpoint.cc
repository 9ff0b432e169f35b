#include "daemon/net/endpoint.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/net/ascii.h"
#include "daemon/net/url.h"

namespace kedge {

std::expected<void, std::string> check_endpoint(std::string_view endpoint) {
  const auto url = parse_url(endpoint);
  if (!url) return std::unexpected("the endpoint " + url.error());
  if (url->login) return std::unexpected("the endpoint must not hold a user name or password");
  if (url->target != "/" || endpoint.contains('#')) {
    return std::unexpected(
        fmt::format("the endpoint {} must end after the host and port: each call brings its own path", endpoint));
  }
  if (!url->tls && !url->is_loopback()) {
    return std::unexpected(
        fmt::format("the endpoint {} is plain HTTP, which is accepted for loopback only: use https://", endpoint));
  }
  return {};
}

std::expected<void, std::string> check_destination(std::string_view text) {
  const auto url = parse_url(text);
  if (!url) return std::unexpected("the URL " + url.error());
  const bool is_plain_name = url->host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string::npos;
  if (!url->tls || url->login || url->port != 443 || !is_plain_name || !url->host.ends_with(".googleapis.com")) {
    return std::unexpected(fmt::format("{} is not one of Google's hosts, so kedge does not call it", url->address()));
  }
  auto path = ascii::lowered(url->target.substr(0, url->target.find('?'))) + "/";
  for (auto at = path.find("%2e"); at != std::string::npos; at = path.find("%2e", at)) path.replace(at, 3, ".");
  if (path.contains("/./") || path.contains("/../") || text.contains('#')) {
    return std::unexpected(
        fmt::format("{} would reach another resource than it names, so kedge does not call it", text));
  }
  return {};
}

bool is_plain_http(std::string_view endpoint) {
  constexpr std::string_view kPrefix = "http://";
  return ascii::same_in_any_case(endpoint.substr(0, kPrefix.size()), kPrefix);
}

HttpRequest redirect_to(std::string_view endpoint, HttpRequest request) {
  if (endpoint.empty()) return request;
  if (endpoint.ends_with('/')) endpoint.remove_suffix(1);

  // Cut and not parsed, so that even a malformed URL ends up at the endpoint and never at the real service.
  const auto separator = request.url.find("://");
  const auto start = separator == std::string::npos ? 0 : separator + 3;
  const auto end = std::min(request.url.find_first_of("/?#", start), request.url.size());
  if (end > start && header(request.headers, "Host").empty()) {
    request.headers.emplace_back("Host", request.url.substr(start, end - start));
  }
  request.url.replace(0, end, endpoint);
  return request;
}

}  // namespace kedge
