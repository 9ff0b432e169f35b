#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

namespace kedge {

// An absolute http or https URL.
struct Url {
  bool tls = false;
  std::string host;  // In lower case; an IPv6 address has no brackets.
  std::uint16_t port = 0;
  std::string authority;             // host[:port] as written, for a Host header
  std::string target;                // The path and the query as written; "/" for no path.
  std::optional<std::string> login;  // user:password, decoded

  // HOST:PORT, with the port even if it is the default.
  std::string address() const;
  // By its spelling alone: what some other name resolves to can change.
  bool is_loopback() const;
};

// The error completes "the URL ...". It never quotes the text, which may hold a password.
std::expected<Url, std::string> parse_url(std::string_view text);

// The 4 or 16 bytes of an IPv4 or IPv6 literal; std::nullopt for a name.
std::optional<std::string> ip_bytes(const std::string& host);

// Escapes all but letters, digits and "-._~".
std::string percent_encode(std::string_view text);

}  // namespace kedge
