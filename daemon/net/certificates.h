#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <expected>
#include <optional>
#include <set>
#include <string>

// X.509 certificates on P-256 keys. Everything is passed as PEM.
namespace kedge::net {

struct KeyPair {
  std::string certificate;
  std::string key;
};

using Issued = std::expected<KeyPair, std::string>;

// Neither of these two expires.
Issued make_authority(const std::string& name);
Issued issue_for_server(const KeyPair& authority, const std::set<std::string>& hosts);

Issued issue_for_client(const KeyPair& authority, const std::string& user, std::int64_t until_ms);

// The certificate and the key in one text, if both are there and belong together.
std::optional<KeyPair> read_key_pair(const std::string& pem);

// SHA-256, in hex.
std::string fingerprint(const X509* certificate);
std::string fingerprint(const std::string& certificate);

// Each is false if the PEM is not fit for it.
bool present(SSL_CTX* context, const KeyPair& pair);
bool trust(SSL_CTX* context, const std::string& authority);

}  // namespace kedge::net
