#include "daemon/net/server_tls.h"

#include <openssl/ssl.h>

#include <utility>

#include "reconcilers/schema/limits.h"

namespace kedge::net {

std::expected<std::shared_ptr<ServerTls>, std::string> ServerTls::open(KeyPair authority) {
  auto tls = std::make_shared<ServerTls>();
  tls->authority_ = std::move(authority);
  tls->context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = tls->context();
  if (context == nullptr || !trust(context, tls->authority_.certificate))
    return std::unexpected("OpenSSL cannot start; check its configuration file");
  if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION) SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_NO_CHECK_TIME);
  SSL_CTX_set_max_cert_list(context, limits::kChainBytes);
  // Each connection proves its key anew, and once.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  return tls;
}

std::expected<void, std::string> ServerTls::answer_to(const std::set<std::string>& hosts) {
  const auto pair = issue_for_server(authority_, hosts);
  if (!pair) return std::unexpected(pair.error());
  if (!present(context_.get(), *pair)) return std::unexpected("OpenSSL refuses the server's certificate");
  return {};
}

std::string ServerTls::proven_by(const SSL* connection) {
  return SSL_get_verify_result(connection) == X509_V_OK ? fingerprint(SSL_get0_peer_certificate(connection)) : "";
}

}  // namespace kedge::net
