#include "daemon/net/certificates.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <ctime>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "daemon/net/url.h"

namespace kedge::net {
namespace {

using Certificate = std::shared_ptr<X509>;
using PrivateKey = std::shared_ptr<EVP_PKEY>;
using Buffer = std::shared_ptr<BIO>;
using Extensions = std::vector<std::pair<int, std::string>>;

// Long ago, so that no clock that is behind refuses a new certificate.
constexpr std::time_t kYear2000 = 946'684'800;
// The last second of 9999, which RFC 5280 takes for no expiry.
constexpr std::time_t kNever = 253'402'300'799;
constexpr int kSerialBits = 127;

Buffer reading(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

// Left to itself, OpenSSL asks the terminal for the password of an encrypted key.
int no_password(char* /*password*/, int /*size*/, int /*is_writing*/, void* /*data*/) { return -1; }

Certificate certificate_in(const std::string& pem) {
  return {PEM_read_bio_X509(reading(pem).get(), nullptr, no_password, nullptr), X509_free};
}

PrivateKey key_in(const std::string& pem) {
  return {PEM_read_bio_PrivateKey(reading(pem).get(), nullptr, no_password, nullptr), EVP_PKEY_free};
}

std::string written_by(const std::function<void(BIO*)>& write) {
  const Buffer out(BIO_new(BIO_s_mem()), BIO_free);
  write(out.get());
  char* text = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(out.get(), &text));
  return {text, size};
}

KeyPair to_pem(X509* certificate, EVP_PKEY* key) {
  return {written_by([&](BIO* out) { PEM_write_bio_X509(out, certificate); }),
          written_by([&](BIO* out) { PEM_write_bio_PrivateKey(out, key, nullptr, nullptr, 0, nullptr, nullptr); })};
}

// An error that is left in the thread's queue would be blamed on the next TLS connection.
bool settled(bool is_done) {
  ERR_clear_error();
  return is_done;
}

bool fill_in(X509* certificate, const std::string& name, std::time_t until) {
  const std::shared_ptr<BIGNUM> serial(BN_new(), BN_free);
  return X509_set_version(certificate, X509_VERSION_3) == 1 &&
         BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr &&
         ASN1_TIME_set(X509_getm_notBefore(certificate), kYear2000) != nullptr &&
         ASN1_TIME_set(X509_getm_notAfter(certificate), until) != nullptr &&
         X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_UTF8,
                                    reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1;
}

bool extend(X509* certificate, X509* issuer, const Extensions& extensions) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const std::shared_ptr<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()),
                                                    X509_EXTENSION_free);
    if (!extension || X509_add_ext(certificate, extension.get(), -1) != 1) return false;
  }
  return true;
}

// With no authority, it signs itself.
Issued issue(const KeyPair* authority, const std::string& name, std::time_t until, const Extensions& extensions) {
  const PrivateKey key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const Certificate certificate(X509_new(), X509_free);
  const auto issuer = authority ? certificate_in(authority->certificate) : certificate;
  const auto signer = authority ? key_in(authority->key) : key;
  const bool is_made = key && certificate && issuer && signer && fill_in(certificate.get(), name, until) &&
                       X509_set_issuer_name(certificate.get(), X509_get_subject_name(issuer.get())) == 1 &&
                       X509_set_pubkey(certificate.get(), key.get()) == 1 &&
                       extend(certificate.get(), issuer.get(), extensions) &&
                       X509_sign(certificate.get(), signer.get(), EVP_sha256()) > 0;
  if (is_made) return to_pem(certificate.get(), key.get());
  const char* why = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return std::unexpected(fmt::format("OpenSSL cannot make a certificate: {}", why ? why : "it gives no reason"));
}

Extensions for_leaf(const char* purpose) {
  return {{NID_basic_constraints, "critical,CA:FALSE"},
          {NID_key_usage, "critical,digitalSignature"},
          {NID_ext_key_usage, purpose},
          {NID_authority_key_identifier, "keyid"}};
}

}  // namespace

Issued make_authority(const std::string& name) {
  return issue(nullptr, name, kNever,
               {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                {NID_key_usage, "critical,keyCertSign"},
                {NID_subject_key_identifier, "hash"}});
}

Issued issue_for_server(const KeyPair& authority, const std::set<std::string>& hosts) {
  std::vector<std::string> names;
  for (const auto& host : hosts) {
    if (ip_bytes(host)) {
      names.push_back(fmt::format("IP:{}", host));
    } else if (!host.empty() &&
               host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._") == std::string::npos) {
      names.push_back(fmt::format("DNS:{}", host.substr(0, host.find_last_not_of('.') + 1)));
    }
  }
  auto extensions = for_leaf("serverAuth");
  extensions.emplace_back(NID_subject_alt_name, fmt::to_string(fmt::join(names, ",")));
  return issue(&authority, "kedge", kNever, extensions);
}

Issued issue_for_client(const KeyPair& authority, const std::string& user, std::int64_t until_ms) {
  return issue(&authority, user, until_ms / 1000, for_leaf("clientAuth"));
}

std::optional<KeyPair> read_key_pair(const std::string& pem) {
  const auto certificate = certificate_in(pem);
  const auto key = key_in(pem);
  if (!settled(certificate && key && X509_check_private_key(certificate.get(), key.get()) == 1)) return std::nullopt;
  return to_pem(certificate.get(), key.get());
}

std::string fingerprint(const X509* certificate) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  if (certificate == nullptr || X509_digest(certificate, EVP_sha256(), hash.data(), &size) != 1) return {};
  return fmt::format("{:02x}", fmt::join(std::span(hash).first(size), ""));
}

std::string fingerprint(const std::string& certificate) { return fingerprint(certificate_in(certificate).get()); }

bool present(SSL_CTX* context, const KeyPair& pair) {
  const auto certificate = certificate_in(pair.certificate);
  const auto key = key_in(pair.key);
  return settled(certificate && key &&
                 SSL_CTX_use_cert_and_key(context, certificate.get(), key.get(), nullptr, 1) == 1);
}

bool trust(SSL_CTX* context, const std::string& authority) {
  const auto certificate = certificate_in(authority);
  return settled(certificate && X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate.get()) == 1);
}

}  // namespace kedge::net
