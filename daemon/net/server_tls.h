#pragma once

#include <openssl/types.h>

#include <expected>
#include <memory>
#include <set>
#include <string>

#include "daemon/net/certificates.h"

namespace kedge::net {

// The server's side of TLS 1.2 or later. It asks for a client's certificate, and lets the handshake end without a good
// one, so that the refusal can be put in words.
class ServerTls {
 public:
  static std::expected<std::shared_ptr<ServerTls>, std::string> open(KeyPair authority);

  // New connections get a certificate for these names and addresses. Its key is only ever in memory.
  std::expected<void, std::string> answer_to(const std::set<std::string>& hosts);

  SSL_CTX* context() const { return context_.get(); }

  // The fingerprint of the peer's certificate if the authority signed it, whatever its dates; else "".
  static std::string proven_by(const SSL* connection);

 private:
  KeyPair authority_;
  std::shared_ptr<SSL_CTX> context_;
};

}  // namespace kedge::net
