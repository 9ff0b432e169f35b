#include "daemon/net/proxy.h"

#include <algorithm>

#include "daemon/net/ascii.h"
#include "daemon/net/base64.h"

namespace kedge::net {
namespace {

bool in_range(const std::string& network, std::string_view prefix, const std::string& host) {
  const auto range = ip_bytes(network);
  const auto address = ip_bytes(host);
  const auto bits = ascii::to_uint16(prefix);
  if (!range || !address || !bits || range->size() != address->size() || *bits > range->size() * 8) return false;
  for (std::size_t bit = 0; bit < *bits; ++bit) {
    if ((((*range)[bit / 8] ^ (*address)[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool in_domain(std::string_view domain, std::string_view host) {
  if (domain.starts_with("*.")) domain.remove_prefix(1);
  if (domain.starts_with('.')) domain.remove_prefix(1);
  if (domain.ends_with('.')) domain.remove_suffix(1);
  if (host.ends_with('.')) host.remove_suffix(1);
  if (domain.empty() || !host.ends_with(domain)) return false;
  host.remove_suffix(domain.size());
  return host.empty() || host.ends_with('.');
}

bool covers(std::string entry, const Url& url) {
  if (const auto slash = entry.find('/'); slash != std::string::npos) {
    return in_range(entry.substr(0, slash), entry.substr(slash + 1), url.host);
  }
  // The colons of a bare IPv6 address set off no port.
  if (const auto colon = entry.rfind(':'); colon != std::string::npos && !entry.ends_with(']') && !ip_bytes(entry)) {
    if (ascii::to_uint16(entry.substr(colon + 1)) != url.port) return false;
    entry.resize(colon);
  }
  if (entry == "*") return true;
  if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  if (const auto address = ip_bytes(url.host)) return address == ip_bytes(entry);
  return in_domain(entry, url.host);
}

}  // namespace

std::expected<Url, std::string> parse_proxy(std::string_view text) {
  const std::string written(ascii::trimmed(text));
  auto proxy = parse_url(written.contains("://") ? written : "http://" + written);
  // An unescaped `/`, `?` or `#` in a password ends the authority early, and part of the login would pass for the host.
  if (!proxy || proxy->tls || proxy->target != "/" || written.contains('#')) {
    return std::unexpected(
        "HTTPS_PROXY must read http://[user:password@]host[:port], with special characters percent-encoded");
  }
  return proxy;
}

bool bypasses_proxy(std::string_view no_proxy, const Url& url) {
  while (!no_proxy.empty()) {
    const auto end = std::min(no_proxy.find_first_of(", \t\r\n"), no_proxy.size());
    if (end > 0 && covers(ascii::lowered(no_proxy.substr(0, end)), url)) return true;
    no_proxy.remove_prefix(std::min(end + 1, no_proxy.size()));
  }
  return false;
}

std::string tunnel_request(const Url& proxy, const Url& origin) {
  std::string request = "CONNECT " + origin.address() + " HTTP/1.1\r\nHost: " + origin.address() + "\r\n";
  if (proxy.login) request += "Proxy-Authorization: Basic " + to_base64(*proxy.login) + "\r\n";
  return request + "\r\n";
}

}  // namespace kedge::net
