// kedge-sandbox: a Cloud on a loopback port. All of the sandbox's I/O is here.
#include <fmt/chrono.h>

#include <CLI/CLI.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "daemon/net/http_server.h"
#include "ops/sandbox/cloud.h"
#include "ops/sandbox/kind_file.h"
#include "ops/sandbox/scalars.h"

namespace kedge::sandbox {
namespace {

namespace asio = boost::asio;

constexpr int kFailure = 1;
constexpr int kMisuse = 2;
constexpr std::int64_t kMaxLatencyMs = 3'600'000;

constexpr const char* kFooter = R"(Control routes:
  GET, DELETE /sandbox/resources[?prefix=P]      all that exists
  GET, PUT, PATCH, DELETE /sandbox/resources/N   read or change one resource by hand
  GET, DELETE /sandbox/log[?since=N]             the calls so far
  POST, DELETE /sandbox/faults                   make coming calls fail
  PATCH /sandbox/settings                        latencyMs, staleMs, operationMs, pageSize, token

Examples:
  kedge-sandbox --latency 100ms &
  kedge plan --direct -f topic.yaml --project demo --endpoint http://127.0.0.1:8085
  curl -X PUT 127.0.0.1:8085/v1/projects/demo/topics/orders
  curl 127.0.0.1:8085/sandbox/faults -d '{"method": "PATCH", "status": 503, "count": 2}'
  curl 127.0.0.1:8085/sandbox/log)";

struct Flags {
  std::string listen = "127.0.0.1:8085";
  std::string latency = "0ms";
  int page_size = 0;
  std::string token;
  std::string kinds_dir;
};

std::string host_of(const std::string& address) { return address.substr(0, address.rfind(':')); }

// Anyone who reaches the port can read the log, and with it every token that was sent.
std::string check_listen(const std::string& address) {
  std::string host = host_of(address);
  const std::int64_t port = parse_integer(address.substr(address.rfind(':') + 1)).value_or(-1);
  if (host == address || !std::in_range<std::uint16_t>(port)) return "expected HOST:PORT, such as 127.0.0.1:8085";
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  boost::system::error_code error;
  if (host == "localhost" || asio::ip::make_address(host, error).is_loopback()) return "";
  return "the sandbox listens only on loopback, such as 127.0.0.1:8085";
}

std::optional<std::int64_t> latency_ms(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view unit = text.substr(digits);
  const std::int64_t scale = unit == "ms" || text == "0" ? 1 : unit == "s" ? 1000 : unit == "m" ? 60'000 : 0;
  const auto count = parse_integer(text.substr(0, digits));
  if (!count || scale == 0 || *count > kMaxLatencyMs / scale) return std::nullopt;
  return *count * scale;
}

std::string check_latency(const std::string& text) {
  return latency_ms(text) ? "" : "expected a duration of at most an hour, such as 100ms or 2s";
}

std::expected<void, std::string> add_kinds(Cloud& cloud, const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".txtpb") files.insert(entry.path());
  }
  for (const auto& file : files) {
    const std::ifstream stream(file);
    if (!stream) return std::unexpected(fmt::format("{}: cannot be read", file.string()));
    std::ostringstream text;
    text << stream.rdbuf();
    const auto api = parse_api(text.str());
    if (!api) return std::unexpected(fmt::format("{}: {}", file.string(), api.error()));
    cloud.add_api(*api);
  }
  return {};
}

void deliver(asio::io_context& io, Reply reply, HttpServer::Respond respond) {
  if (reply.response)
    reply.response->headers.emplace_back("Date",
                                         fmt::format("{:%a, %d %b %Y %T} GMT", fmt::gmtime(std::time(nullptr))));
  if (reply.delay.count() == 0) return respond(std::move(reply.response));
  auto timer = std::make_shared<asio::steady_timer>(io, reply.delay);
  timer->async_wait([timer, response = std::move(reply.response), respond = std::move(respond)](
                        const boost::system::error_code&) mutable { respond(std::move(response)); });
}

std::expected<void, std::string> serve(const Flags& flags) {
  Cloud cloud([] { return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1); });
  if (!flags.kinds_dir.empty()) {
    if (auto added = add_kinds(cloud, flags.kinds_dir); !added) return added;
  }
  const boost::json::object settings{
      {"latencyMs", *latency_ms(flags.latency)}, {"pageSize", flags.page_size}, {"token", flags.token}};
  const Reply set = cloud.handle({"PATCH", "/sandbox/settings", {}, boost::json::serialize(settings)});
  if (set.response->status != 200) return std::unexpected("--token must be UTF-8 text");

  asio::io_context io(1);
  asio::signal_set signals(io, SIGINT, SIGTERM);
  signals.async_wait([&io](const boost::system::error_code&, int) { io.stop(); });
  const auto server = HttpServer::listen_tcp(io, flags.listen,
                                             [&](const HttpRequest& request, const Peer&, HttpServer::Respond respond) {
                                               deliver(io, cloud.handle(request), std::move(respond));
                                             });
  if (!server) return std::unexpected(server.error());
  fmt::print("listening on http://{}:{}\n", host_of(flags.listen), (*server)->port());
  std::fflush(stdout);
  io.run();
  return {};
}

int fail(const char* message) {
  std::fprintf(stderr, "kedge-sandbox: %s\n", message);
  return kFailure;
}

int run(int argc, char** argv) {
  Flags flags;
  CLI::App app("A local stand-in for the Google Cloud APIs that kedge calls. It keeps its state in memory.",
               "kedge-sandbox");
  app.footer(kFooter);
  app.add_option("--listen", flags.listen, "A loopback address; port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->capture_default_str()
      ->check(check_listen);
  app.add_option("--latency", flags.latency, "Hold back every answer, such as by 100ms")
      ->type_name("DURATION")
      ->check(check_latency);
  app.add_option("--page-size", flags.page_size, "The most resources on a page of a listing")
      ->check(CLI::Range(1, 1'000'000));
  app.add_option("--token", flags.token, "Answer 401 to calls without this bearer token");
  app.add_option("--kinds-dir", flags.kinds_dir, "Also serve the *.txtpb kind files in this folder")
      ->check(CLI::ExistingDirectory);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kMisuse;
  }
  const auto served = serve(flags);
  return served ? 0 : fail(served.error().c_str());
}

}  // namespace
}  // namespace kedge::sandbox

int main(int argc, char** argv) {
  try {
    return kedge::sandbox::run(argc, argv);
  } catch (const std::exception& error) {
    return kedge::sandbox::fail(error.what());
  }
}
