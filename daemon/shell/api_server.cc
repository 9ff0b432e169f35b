#include "daemon/shell/api_server.h"

#include <fmt/format.h>
#include <pwd.h>

#include "daemon/api/exchange.h"
#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

std::string caller_of(const Peer& peer) { return peer.uid ? user_text(*peer.uid) : "someone"; }

void serve_request(Backend& backend, const HttpRequest& request, const Peer& peer, const HttpServer::Respond& respond) {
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
  handle_request(backend, request, caller_of(peer), reply);
}

}  // namespace

std::expected<std::unique_ptr<ApiServer>, std::string> ApiServer::open(boost::asio::io_context& io,
                                                                       const Config& config,
                                                                       const std::filesystem::path& /*data_dir*/,
                                                                       Backend& backend) {
  auto socket =
      HttpServer::listen_unix(io, config.socket, std::bind_front(serve_request, std::ref(backend)),
                              {.max_body_bytes = limits::kApplyBytes, .max_connections = limits::kConnections});
  if (!socket) return std::unexpected(socket.error());
  auto server = std::make_unique<ApiServer>();
  server->socket_ = std::move(*socket);
  return server;
}

std::string user_text(unsigned uid) {
  const auto* user = getpwuid(uid);
  return user ? fmt::format("{} (uid {})", user->pw_name, uid) : fmt::format("uid {}", uid);
}

}  // namespace kedge
