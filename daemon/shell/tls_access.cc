#include "daemon/shell/tls_access.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <climits>

#include "daemon/api/exchange.h"
#include "daemon/net/server_tls.h"
#include "daemon/net/url.h"
#include "daemon/shell/log.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/spec_check.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

constexpr std::string_view kCredentialsRoute = "/kedge/v1/credentials";
constexpr std::string_view kRevokeRoute = "/kedge/v1/revoke";
constexpr std::int64_t kDayMs = 86'400'000;
constexpr std::int64_t kUsualLifeMs = 30 * kDayMs;

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? lower(name.data()) : "localhost";
}

std::string host_of(const std::string& url) {
  const auto parsed = parse_url(url);
  return parsed ? parsed->host : "";
}

json::object credential_view(const Credential& credential, std::int64_t now_ms) {
  return {{"id", credential.id},
          {"user", credential.user},
          {"readOnly", credential.rights.read_only},
          {"namespace", credential.rights.space},
          {"state", credential.state(now_ms)},
          {"issuedBy", credential.issued_by},
          {"issued", time_text(credential.issued_ms)},
          {"expires", time_text(credential.until_ms)}};
}

// To pass over a misspelt limit would give more than was asked for.
std::string fault_in_fields(const json::object& body, const std::map<std::string, json::kind>& known) {
  for (const auto& pair : body) {
    const auto field = known.find(std::string(pair.key()));
    if (field == known.end() || field->second != pair.value().kind())
      return fmt::format("unknown or mistyped field {}", quote(pair.key()));
  }
  return {};
}

std::string fault_in_order(const json::object& body) {
  using enum json::kind;
  auto fault = fault_in_fields(
      body, {{"user", string}, {"readOnly", bool_}, {"namespace", string}, {"forMs", int64}, {"server", string}});
  if (!fault.empty()) return fault;
  static const RE2 kUser("[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,63}");
  if (!RE2::FullMatch(text_at(body, "user"), kUser))
    return "a user's name is up to 64 letters, digits and _.@+-, and starts with a letter or digit";
  if (body.contains("namespace") && !is_namespace_name(text_at(body, "namespace")))
    return fmt::format("{} is not the name of a namespace", quote(text_at(body, "namespace")));
  const auto* life = body.if_contains("forMs");
  if (life && (life->get_int64() <= 0 || life->get_int64() > limits::kCredentialDays * kDayMs))
    return fmt::format("a credential can last for 1 ms to {} days", limits::kCredentialDays);
  static const RE2 kServer(R"(https://([A-Za-z0-9][A-Za-z0-9_.-]{0,252}|\[[0-9A-Fa-f:.]+\])(:\d+)?/?)");
  const auto server = text_at(body, "server");
  if (body.contains("server") && (!RE2::FullMatch(server, kServer) || host_of(server).empty()))
    return "the server's URL must read https://HOST:PORT";
  return {};
}

}  // namespace

TlsAccess::TlsAccess(boost::asio::io_context& io, Backend& backend, Authority authority)
    : io_(io), backend_(backend), authority_(std::move(authority)), ticker_(io) {}

std::expected<void, std::string> TlsAccess::listen(const std::string& address, Serve serve) {
  if (auto established = authority_.establish(); !established) return established;
  auto tls = net::ServerTls::open(authority_.pair());
  if (!tls) return std::unexpected(tls.error());
  tls_ = std::move(*tls);
  const auto handler = [this, serve = std::move(serve)](const HttpRequest& request, const Peer& peer,
                                                        const HttpServer::Respond& respond) {
    const auto* credential = credential_of(peer);
    if (!credential) return respond(refusal(peer));
    if (is_route(request))
      return respond(failure(403, "Forbidden", "credentials are managed only through the daemon's socket"));
    serve(request, {fmt::format("{} (credential {})", credential->user, credential->id), credential->rights}, respond);
  };
  auto server = HttpServer::listen_tcp(io_, address, handler,
                                       {.max_body_bytes = limits::kApplyBytes,
                                        .max_connections = limits::kTlsConnections,
                                        .max_transit_bytes = limits::kTlsTransitBytes,
                                        .tls = tls_,
                                        .refusal = [this](const Peer& peer) { return refusal(peer); }});
  if (!server) return std::unexpected(server.error());
  server_ = std::move(*server);
  const auto host = address.substr(0, address.rfind(':'));
  const bool is_everywhere = host.empty() || host == "0.0.0.0" || host == "[::]";
  url_ = fmt::format("https://{}:{}", is_everywhere ? host_name() : host, server_->port());
  if (auto named = tls_->answer_to(hosts()); !named) return named;
  log_info(fmt::format("the API is on {}", url_));
  close_expired();
  return {};
}

const Credential* TlsAccess::credential_of(const Peer& peer) const {
  const auto found = authority_.credentials().find(peer.certificate);
  return found == authority_.credentials().end() ? nullptr : &found->second;
}

std::optional<HttpResponse> TlsAccess::refusal(const Peer& peer) const {
  const auto* credential = credential_of(peer);
  if (credential && credential->is_valid(backend_.now_ms())) return std::nullopt;
  const auto why = credential
                       ? fmt::format("the credential {} is {}", credential->id, credential->state(backend_.now_ms()))
                       : "this takes a client certificate that this daemon has issued";
  return failure(401, "Unauthorized", fmt::format("{}; `kedge kubeconfig` on the daemon's machine makes one", why));
}

std::set<std::string> TlsAccess::hosts() const {
  std::set<std::string> hosts = {"localhost", "127.0.0.1", "::1", host_name(), host_of(url_)};
  for (const auto& [fingerprint, credential] : authority_.credentials()) hosts.insert(credential.host);
  return hosts;
}

// Nothing is read or sent for an expired credential in any case. This ends its watches that have nothing to send.
void TlsAccess::close_expired() {
  server_->close_refused();
  ticker_.expires_after(std::chrono::seconds(1));
  ticker_.async_wait([this](const boost::system::error_code& cancelled) {
    if (!cancelled) close_expired();
  });
}

bool TlsAccess::is_route(const HttpRequest& request) {
  return request.url == kCredentialsRoute || request.url == kRevokeRoute;
}

HttpResponse TlsAccess::route(const HttpRequest& request, const std::string& caller) {
  if (request.method == "GET" && request.url == kCredentialsRoute) return list();
  if (request.method != "POST") return failure(405, "MethodNotAllowed", request.method + " is not supported here");
  const auto body = parse_object(request.body);
  if (!body) return failure(400, "BadRequest", "the body must be a JSON object");
  return request.url == kRevokeRoute ? revoke(*body, caller) : issue(*body, caller);
}

HttpResponse TlsAccess::issue(const json::object& body, const std::string& caller) {
  if (!server_) return failure(409, "Conflict", "the daemon has no TLS port; start it with --listen HOST:PORT");
  if (const auto fault = fault_in_order(body); !fault.empty()) return failure(400, "BadRequest", fault);
  auto server = body.contains("server") ? text_at(body, "server") : url_;
  if (server.ends_with('/')) server.pop_back();
  const auto now_ms = backend_.now_ms();
  Credential credential{.user = text_at(body, "user"),
                        .rights = {is_true(find(body, "readOnly")), text_at(body, "namespace")},
                        .host = host_of(server),
                        .issued_by = caller,
                        .issued_ms = now_ms,
                        .until_ms = now_ms + (body.contains("forMs") ? body.at("forMs").get_int64() : kUsualLifeMs)};
  auto names = hosts();
  const auto named = names.insert(credential.host).second ? tls_->answer_to(names) : Authority::Status();
  const auto pair = named ? authority_.issue(credential) : std::unexpected(named.error());
  if (!pair) return failure(500, "InternalError", pair.error());
  log_info(fmt::format("{} issued the credential {} to {}", caller, credential.id, credential.user));

  const auto& fences = backend_.engine().world().settings.fences();
  return json_response(
      {{"credential", credential_view(credential, now_ms)},
       {"fenced", std::ranges::count(fences, credential.rights.space, &pb::Settings::Fence::namespace_) > 0},
       {"server", server},
       {"authority", authority_.pair().certificate},
       {"certificate", pair->certificate},
       {"key", pair->key}});
}

HttpResponse TlsAccess::revoke(const json::object& body, const std::string& caller) {
  const auto fault = fault_in_fields(body, {{"id", json::kind::string}, {"user", json::kind::string}});
  if (!fault.empty() || body.size() != 1) return failure(400, "BadRequest", "give either an id or a user");
  const auto now_ms = backend_.now_ms();
  std::vector<std::string> ids;
  for (const auto& [fingerprint, credential] : authority_.credentials()) {
    if (credential.id == text_at(body, "id") || credential.user == text_at(body, "user")) ids.push_back(credential.id);
  }
  if (ids.empty()) {
    return failure(404, "NotFound",
                   fmt::format("no credential has the {} {}; `kedge access list` shows them",
                               std::string(body.begin()->key()), quote(text_of(&body.begin()->value()))));
  }
  const auto saved = authority_.revoke(ids, now_ms);
  if (server_) server_->close_refused();
  log_info(fmt::format("{} revoked the credentials {}", caller, fmt::join(ids, ", ")));
  if (!saved) {
    return failure(500, "InternalError",
                   fmt::format("{}. The revocation holds only until the daemon stops; repeat it", saved.error()));
  }
  json::object answer;
  answer["revoked"] = json::array(ids.begin(), ids.end());
  return json_response(answer);
}

HttpResponse TlsAccess::list() const {
  std::multimap<std::int64_t, const Credential*> by_age;
  for (const auto& [fingerprint, credential] : authority_.credentials())
    by_age.emplace(credential.issued_ms, &credential);
  json::object answer;
  auto& views = answer["credentials"].emplace_array();
  for (const auto& [issued_ms, credential] : by_age) views.push_back(credential_view(*credential, backend_.now_ms()));
  return json_response(answer);
}

}  // namespace kedge
