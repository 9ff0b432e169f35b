#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <string>

#include "daemon/net/http_server.h"

namespace kedge {

struct Probes {
  std::function<std::string()> metrics;
  std::function<std::string()> why_not_ready;  // "" if it is
};

// Serves /metrics, /healthz and /readyz as the setting `metricsListen` says. Gives null if the daemon runs without.
std::expected<std::unique_ptr<HttpServer>, std::string> serve_probes(boost::asio::io_context& io,
                                                                     const std::string& setting, Probes probes);

}  // namespace kedge
