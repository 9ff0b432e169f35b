#include "daemon/net/connection.h"

#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <boost/asio/ssl/error.hpp>
#include <cerrno>
#include <utility>

#include "daemon/net/url.h"

namespace kedge::net {
namespace {

namespace asio = boost::asio;
using Progress = MessageReader::Progress;

bool require_identity(SSL* ssl, std::string host) {
  X509_VERIFY_PARAM* checks = SSL_get0_param(ssl);
  if (ip_bytes(host)) return X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) == 1;  // SNI is for names only.
  if (host.ends_with('.')) host.pop_back();
  // To OpenSSL an empty name means "check nothing", and a leading dot "any name under this one".
  if (host.empty() || host.starts_with('.')) return false;
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  return X509_VERIFY_PARAM_set1_host(checks, host.c_str(), host.size()) == 1 &&
         SSL_set_tlsext_host_name(ssl, host.c_str()) == 1;
}

CallFailure handshake_failure(const SSL* ssl, SocketError error) {
  if (const long verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK) {
    std::string message = std::string("its certificate is not accepted: ") + X509_verify_cert_error_string(verdict);
    // Only a client of kedge's own API shows a certificate, and it trusts the authority that issued that.
    const bool trusts_system = SSL_get_certificate(ssl) == nullptr;
    if (verdict == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY || verdict == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT ||
        verdict == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN) {
      if (trusts_system) message += "; install its authority, or name it in SSL_CERT_FILE";
    }
    return {CallFailure::Kind::kRefused, message};
  }
  const int reason = error.category() == asio::error::get_ssl_category() ? ERR_GET_REASON(error.value()) : 0;
  if (reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_UNSUPPORTED_PROTOCOL ||
      reason == SSL_R_TLSV1_ALERT_PROTOCOL_VERSION) {
    return {CallFailure::Kind::kRefused, "it does not speak TLS 1.2 or later"};
  }
  return {CallFailure::Kind::kNotSent, "the TLS handshake failed: " + error.message()};
}

std::unexpected<Connection::NoResponse> no_response(std::string message, bool closed_in_silence = false) {
  return std::unexpected(Connection::NoResponse{std::move(message), closed_in_silence});
}

}  // namespace

TrustStore::TrustStore(std::string ca_file, std::string authority, KeyPair own)
    : ca_file_(std::move(ca_file)), authority_(std::move(authority)), own_(std::move(own)) {}

std::expected<SSL_CTX*, std::string> TrustStore::context() {
  if (context_) return context_.get();
  SSL_CTX* handle = SSL_CTX_new(TLS_client_method());
  if (handle == nullptr) return std::unexpected("OpenSSL cannot start; check its configuration file");
  std::shared_ptr<SSL_CTX> context(handle, SSL_CTX_free);
  // The system's configuration may ask for more than this, but not for less.
  if (SSL_CTX_get_min_proto_version(handle) < TLS1_2_VERSION) SSL_CTX_set_min_proto_version(handle, TLS1_2_VERSION);
  SSL_CTX_set_verify(handle, SSL_VERIFY_PEER, nullptr);
  if (!own_.key.empty() && !present(handle, own_)) return std::unexpected("OpenSSL refuses the client's certificate");
  const int loaded = !authority_.empty() ? static_cast<int>(trust(handle, authority_))
                     : ca_file_.empty()  ? SSL_CTX_set_default_verify_paths(handle)
                                         : SSL_CTX_load_verify_file(handle, ca_file_.c_str());
  ERR_clear_error();
  if (loaded != 1) {
    return std::unexpected("no PEM certificate can be read from " + (ca_file_.empty() ? "the trust store" : ca_file_));
  }
  context_ = std::move(context);
  return context_.get();
}

Connection::Connection(asio::io_context& io) : channel_(Socket(io)) {}

void Connection::secure(SSL_CTX* context, const std::string& host, Secured done) {
  SSL* ssl = channel_.begin_tls(context);
  if (ssl == nullptr) return done(std::unexpected(CallFailure{CallFailure::Kind::kNotSent, "OpenSSL has no memory"}));
  if (!require_identity(ssl, host)) {
    return done(std::unexpected(CallFailure{CallFailure::Kind::kRefused, "no certificate can name that host"}));
  }
  channel_.shake_hands(Channel::Side::kClient, [ssl, done = std::move(done)](SocketError error) {
    if (error) return done(std::unexpected(handshake_failure(ssl, error)));
    done({});
  });
}

void Connection::round_trip(const std::string& request, MessageReader::Expect expect, std::size_t max_body_bytes,
                            Answered done) {
  expect_ = expect;
  max_body_bytes_ = max_body_bytes;
  heard_ = false;
  reusable_ = false;
  reader_.start(expect, max_body_bytes);
  // Reads even after a failed write: a server may answer and close before it has taken the whole body.
  channel_.write(request, [this, done = std::move(done)](SocketError error, std::size_t) mutable {
    write_failed_ = error.failed();
    read(std::move(done));
  });
}

void Connection::read(Answered done) {
  channel_.read_some(reader_.space(), [this, done = std::move(done)](SocketError error, std::size_t count) mutable {
    on_read(error, count, std::move(done));
  });
}

void Connection::on_read(SocketError error, std::size_t count, Answered done) {
  // Under TLS only a proper goodbye counts as `eof`, so a body that was cut short cannot pass for a whole one.
  if (error == asio::error::eof && reader_.finish()) return done(take_response());
  if (error) {
    const bool closed = error == asio::error::eof || error == asio::ssl::error::stream_truncated;
    return done(no_response((closed ? "the connection was closed" : error.message()) +
                                (heard_ ? " in the middle of the response" : " before any response"),
                            !heard_));
  }
  heard_ = true;

  Progress progress = reader_.parse(count);
  while (progress == Progress::kDone && reader_.message().status / 100 == 1) {
    reader_.start(expect_, max_body_bytes_);
    progress = reader_.parse(0);
  }
  switch (progress) {
    case Progress::kNeedMore:
      return read(std::move(done));
    case Progress::kDone:
      return done(take_response());
    case Progress::kMalformed:
      return done(no_response("the response is not valid HTTP/1.1"));
    case Progress::kHeadTooLarge:
      return done(no_response("the response's headers are too large"));
    case Progress::kBodyTooLarge:
      return done(no_response("the response's body is over " + std::to_string(max_body_bytes_) + " bytes"));
  }
}

HttpResponse Connection::take_response() {
  HttpMessage& message = reader_.message();
  reusable_ = message.keep_alive && !write_failed_ && !reader_.has_unparsed();
  return {message.status, std::move(message.headers), std::move(message.body)};
}

bool Connection::is_quiet() {
  if (reader_.has_unparsed()) return false;
  if (SSL* ssl = channel_.tls()) {
    // A goodbye that came along with the last response has already left the socket.
    if (SSL_has_pending(ssl) == 1 || BIO_ctrl_pending(SSL_get_rbio(ssl)) > 0) return false;
  }
  char byte = 0;
  return recv(socket().native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

}  // namespace kedge::net
