#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace kedge::auth {

// An RSA private key. Copies share it.
class SigningKey {
 public:
  // Fails on any other kind of key, and on one that needs a passphrase.
  static std::optional<SigningKey> from_pem(std::string_view pem);

  // The compact JWT of a JSON header and JSON claims, signed with RS256.
  std::optional<std::string> sign_jwt(std::string_view header, std::string_view claims) const;

 private:
  std::shared_ptr<EVP_PKEY> key_;
};

}  // namespace kedge::auth
