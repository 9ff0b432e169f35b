#include "daemon/shell/api_server.h"

#include <fmt/format.h>
#include <pwd.h>

#include "daemon/api/exchange.h"
#include "daemon/shell/tls_access.h"
#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

std::string caller_of(const Peer& peer) { return peer.uid ? user_text(*peer.uid) : "someone"; }

void serve_request(Backend& backend, const HttpRequest& request, const Caller& caller,
                   const HttpServer::Respond& respond) {
  const bool only_reads = request.method == "GET" || request.url == "/kedge/v1/plan";
  const auto refuse = [&backend, respond](const char* fate) {
    respond(failure(503, "ServiceUnavailable",
                    fmt::format("{}. {}; make room on its disk, and try again", backend.outage(), fate)));
  };
  if (!backend.outage().empty() && !only_reads) return refuse("Nothing of this request was stored");
  const auto reply = [&backend, respond, refuse, was_well = backend.outage().empty()](HttpResponse response) {
    was_well && !backend.outage().empty() ? refuse("This request is not acknowledged, though it may have been stored")
                                          : respond(std::move(response));
  };
  handle_request(backend, request, caller, reply);
}

}  // namespace

std::expected<std::unique_ptr<ApiServer>, std::string> ApiServer::open(boost::asio::io_context& io,
                                                                       const Config& config,
                                                                       const std::filesystem::path& data_dir,
                                                                       Backend& backend,
                                                                       std::function<Checks()> check_self) {
  const auto serve = [&io, &config, &backend, check_self = std::move(check_self)](
                         const HttpRequest& request, const Caller& caller, const HttpServer::Respond& respond) {
    if (request.method != "GET" || request.url != "/kedge/v1/doctor" || !caller.rights.is_full())
      return serve_request(backend, request, caller, respond);
    check_cloud(io, config, needs_of(backend.engine()), check_self(),
                [respond](const Checks& checks) { respond(json_response(checks_view(checks))); });
  };
  auto authority = Authority::open(data_dir / kAuthorityFolder);
  if (!authority) return std::unexpected(authority.error());
  auto server = std::make_unique<ApiServer>();
  server->tls_ = std::make_shared<TlsAccess>(io, backend, std::move(*authority));
  const auto on_socket = [serve, &tls = *server->tls_](const HttpRequest& request, const Peer& peer,
                                                       const HttpServer::Respond& respond) {
    if (TlsAccess::is_route(request)) return respond(tls.route(request, caller_of(peer)));
    serve(request, {caller_of(peer), {}}, respond);
  };
  auto socket = HttpServer::listen_unix(
      io, config.socket, on_socket, {.max_body_bytes = limits::kApplyBytes, .max_connections = limits::kConnections});
  if (!socket) return std::unexpected(socket.error());
  server->socket_ = std::move(*socket);
  if (config.listen.empty()) return server;
  if (auto listening = server->tls_->listen(config.listen, serve); !listening)
    return std::unexpected(listening.error());
  return server;
}

std::string user_text(unsigned uid) {
  const auto* user = getpwuid(uid);
  return user ? fmt::format("{} (uid {})", user->pw_name, uid) : fmt::format("uid {}", uid);
}

}  // namespace kedge
