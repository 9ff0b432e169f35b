#include "daemon/shell/probes.h"

#include <fmt/format.h>

#include "daemon/shell/log.h"
#include "reconcilers/schema/limits.h"

namespace kedge {
namespace {

constexpr const char* kDefaultAddress = "127.0.0.1:9464";

HttpResponse plain(int status, std::string body) {
  return {status, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, std::move(body)};
}

HttpResponse answer(const Probes& probes, const HttpRequest& request) {
  const auto path = request.url.substr(0, request.url.find('?'));
  if (path == "/metrics") return plain(200, probes.metrics());
  if (path == "/healthz") return plain(200, "ok\n");
  if (path != "/readyz") return plain(404, "there are /metrics, /healthz and /readyz\n");
  const auto why = probes.why_not_ready();
  return why.empty() ? plain(200, "ok\n") : plain(503, why + "\n");
}

}  // namespace

std::expected<std::unique_ptr<HttpServer>, std::string> serve_probes(boost::asio::io_context& io,
                                                                     const std::string& setting, Probes probes) {
  if (setting == "off") return nullptr;
  const auto address = setting.empty() ? kDefaultAddress : setting;
  const auto on_probe = [probes = std::move(probes)](const HttpRequest& request, const Peer&,
                                                     const HttpServer::Respond& respond) {
    respond(answer(probes, request));
  };
  auto server = HttpServer::listen_tcp(
      io, address, on_probe,
      {.max_body_bytes = limits::kMetricsRequestBytes, .max_connections = limits::kMetricsConnections});
  if (server) {
    log_info(
        fmt::format("metrics are on http://{}:{}/metrics", address.substr(0, address.rfind(':')), (*server)->port()));
  } else if (setting.empty()) {
    // Nobody asked for this port, so its being taken is no reason to leave resources unkept.
    log_warning(server.error() + "; running without metrics (see --metrics-listen)");
    return nullptr;
  }
  return server;
}

}  // namespace kedge
