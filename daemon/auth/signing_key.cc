#include "daemon/auth/signing_key.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>

#include "daemon/net/base64.h"

namespace kedge::auth {
namespace {

std::string to_base64_url(std::string_view bytes) {
  std::string text = net::to_base64(bytes);
  std::replace(text.begin(), text.end(), '+', '-');
  std::replace(text.begin(), text.end(), '/', '_');
  std::erase(text, '=');
  return text;
}

// Without it, OpenSSL would ask on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

}  // namespace

std::optional<SigningKey> SigningKey::from_pem(std::string_view pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                                        BIO_free);
  if (!input) return std::nullopt;
  SigningKey result;
  result.key_.reset(PEM_read_bio_PrivateKey(input.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  ERR_clear_error();  // TLS connections on this thread read the same queue.
  if (!result.key_ || EVP_PKEY_get_base_id(result.key_.get()) != EVP_PKEY_RSA) return std::nullopt;
  return result;
}

std::optional<std::string> SigningKey::sign_jwt(std::string_view header, std::string_view claims) const {
  const std::string content = to_base64_url(header) + "." + to_base64_url(claims);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(EVP_PKEY_get_size(key_.get()), '\0');
  std::size_t size = signature.size();
  if (!context || EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(content.data()), content.size()) != 1) {
    ERR_clear_error();
    return std::nullopt;
  }
  signature.resize(size);
  return content + "." + to_base64_url(signature);
}

}  // namespace kedge::auth
