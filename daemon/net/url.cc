#include "daemon/net/url.h"

#include <arpa/inet.h>

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "daemon/net/ascii.h"

namespace kedge {

std::string Url::address() const { return (host.contains(':') ? "[" + host + "]" : host) + ":" + std::to_string(port); }

bool Url::is_loopback() const {
  const auto bytes = ip_bytes(host);
  if (!bytes) return host == "localhost";
  return bytes->size() == sizeof(in_addr) ? bytes->front() == IN_LOOPBACKNET : bytes == ip_bytes("::1");
}

std::expected<Url, std::string> parse_url(std::string_view text) {
  const auto parsed = boost::urls::parse_uri(text);
  if (!parsed) return std::unexpected("is not of the form http(s)://host[:port]/path, or has an unescaped character");

  Url url;
  url.tls = parsed->scheme_id() == boost::urls::scheme::https;
  if (!url.tls && parsed->scheme_id() != boost::urls::scheme::http) {
    return std::unexpected("does not start with http:// or https://");
  }
  url.host = ascii::lowered(std::string_view(parsed->encoded_host()));
  if (url.host.starts_with('[')) url.host = url.host.substr(1, url.host.size() - 2);
  if (url.host.empty()) return std::unexpected("names no host");

  url.port = url.tls ? 443 : 80;
  url.authority = std::string_view(parsed->encoded_host());
  if (parsed->has_port()) {
    url.port = ascii::to_uint16(parsed->port()).value_or(0);
    if (url.port == 0) return std::unexpected("has a port that is not between 1 and 65535");
    url.authority.append(":").append(parsed->port());
  }
  if (parsed->has_userinfo()) url.login = parsed->user() + ":" + parsed->password();

  url.target = std::string_view(parsed->encoded_path());
  if (url.target.empty()) url.target = "/";
  if (parsed->has_query()) url.target.append("?").append(std::string_view(parsed->encoded_query()));
  return url;
}

std::optional<std::string> ip_bytes(const std::string& host) {
  const bool v6 = host.contains(':');
  std::string bytes(v6 ? sizeof(in6_addr) : sizeof(in_addr), '\0');
  if (inet_pton(v6 ? AF_INET6 : AF_INET, host.c_str(), bytes.data()) != 1) return std::nullopt;
  return bytes;
}

std::string percent_encode(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

}  // namespace kedge
