#include "daemon/net/http_server.h"

#include <sys/stat.h>
#include <unistd.h>

#include <boost/asio/post.hpp>

#include "tests/daemon/net/client_fixture.h"

namespace kedge::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class HttpServerTest : public ClientFixture {
 protected:
  // Both return the error, if there is one.
  std::string listen_tcp(const std::string& address = "127.0.0.1:0") {
    return keep(HttpServer::listen_tcp(io, address, handler, limits));
  }
  std::string listen_unix(const std::string& path) { return keep(HttpServer::listen_unix(io, path, handler, limits)); }

  std::string keep(HttpServer::Listening listening) {
    if (!listening) return listening.error();
    server = std::move(*listening);
    return "";
  }

  std::string url() const { return "http://127.0.0.1:" + std::to_string(server->port()) + "/"; }

  // Runs a blocking client beside the server.
  void converse(const std::function<void(Wire&)>& script) {
    if (!server) listen_tcp();
    bool ended = false;
    const std::jthread caller([&, port = server->port()] {
      Wire wire = Wire::to_port(port);
      script(wire);
      boost::asio::post(io, [&] { ended = true; });
    });
    run_until(io, [&] { return ended; });
  }

  // All that the server says before it closes.
  std::string reply_to(const std::string& bytes) {
    std::string reply;
    converse([&](Wire& wire) {
      wire.write(bytes);
      reply = wire.read_to_end();
    });
    return reply;
  }

  void hold_requests() {
    handler = [this](const HttpRequest&, const Peer&, HttpServer::Respond respond) {
      held.push_back(std::move(respond));
    };
  }

  HttpServerOptions limits;
  std::vector<Peer> peers;
  std::vector<HttpServer::Respond> held;
  HttpServer::Handler handler = [this](const HttpRequest& request, const Peer& peer,
                                       const HttpServer::Respond& respond) {
    peers.push_back(peer);
    respond(HttpResponse{.body = request.method + " " + request.url + " " + request.body});
  };
  std::unique_ptr<HttpServer> server;
};

TEST_F(HttpServerTest, ServesTcpWithNoPeer) {
  ASSERT_EQ(listen_tcp(), "");
  EXPECT_EQ(post(url() + "a%20b?c=d"), "200 POST /a%20b?c=d {}");
  EXPECT_EQ(peers.at(0).uid, std::nullopt);
}

TEST_F(HttpServerTest, NamesThePeerOfAUnixSocket) {
  options.unix_socket = folder.path("api.sock");
  ASSERT_EQ(listen_unix(options.unix_socket), "");
  EXPECT_EQ(get("http://localhost/x"), "200 GET /x ");
  EXPECT_EQ(peers.at(0).uid, geteuid());
  EXPECT_EQ(peers.at(0).pid, getpid());
}

TEST_F(HttpServerTest, GivesTheSocketFileItsModeAndRemovesItAtTheEnd) {
  const std::string path = folder.path("api.sock");
  const mode_t mask = umask(077);
  EXPECT_EQ(listen_unix(path), "");
  umask(mask);
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0660});
  server.reset();
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST_F(HttpServerTest, ReplacesAStaleSocketButNotALiveOne) {
  options.unix_socket = folder.path("api.sock");
  leave_stale_socket(options.unix_socket);
  ASSERT_EQ(listen_unix(options.unix_socket), "");
  EXPECT_THAT(listen_unix(options.unix_socket), HasSubstr("another process is listening"));
  EXPECT_EQ(get("http://localhost/"), "200 GET / ");
}

TEST_F(HttpServerTest, LeavesASuccessorsSocketInPlace) {
  options.unix_socket = folder.path("api.sock");
  ASSERT_EQ(listen_unix(options.unix_socket), "");
  std::filesystem::remove(options.unix_socket);
  ASSERT_EQ(listen_unix(options.unix_socket), "");
  EXPECT_EQ(get("http://localhost/"), "200 GET / ");
}

TEST_F(HttpServerTest, SaysWhyItCannotListen) {
  const std::string file = folder.write("notes", "keep");
  EXPECT_THAT(listen_unix(file), HasSubstr("is not a socket"));
  EXPECT_EQ(std::filesystem::file_size(file), 4U);
  EXPECT_THAT(listen_unix(folder.path("absent/api.sock")), HasSubstr("No such file"));
  EXPECT_THAT(listen_unix(folder.path(std::string(200, 'a'))), HasSubstr("too long"));
  for (const char* address : {"", "9090", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "::1:80", "http://a:1"}) {
    EXPECT_THAT(listen_tcp(address), HasSubstr("write it as HOST:PORT")) << address;
  }
  ASSERT_EQ(listen_tcp(), "");
  EXPECT_THAT(listen_tcp("127.0.0.1:" + std::to_string(server->port())), HasSubstr("in use"));
}

TEST_F(HttpServerTest, AnswersPipelinedRequestsInOrder) {
  EXPECT_EQ(reply_to("GET /1 HTTP/1.1\r\n\r\n"
                     "PUT /2 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n"
                     "HEAD /3 HTTP/1.1\r\n\r\n"
                     "GET /4 HTTP/1.0\r\n\r\n"),
            ok("GET /1 ") + ok("PUT /2 ab") + "HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n" +
                ok("GET /4 ", "Connection: close\r\n"));
}

TEST_F(HttpServerTest, InvitesTheBodyOfAClientThatWaits) {
  converse([](Wire& wire) {
    wire.write("PUT / HTTP/1.1\r\nExpect: 100-Continue\r\nContent-Length: 2\r\n\r\n");
    EXPECT_EQ(wire.read_message(), "HTTP/1.1 100 Continue\r\n\r\n");
    wire.write("ab");
    EXPECT_EQ(wire.read_message(), ok("PUT / ab"));
  });
}

TEST_F(HttpServerTest, RefusesBadRequestsBeforeTheHandler) {
  limits.max_body_bytes = 10;
  for (const auto& [bytes, status] : std::vector<std::pair<std::string, std::string>>{
           {"PUT / HTTP/1.1\r\nContent-Length: 11\r\n\r\n", "413"},
           {"PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 11\r\n\r\n", "413"},
           {"PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nabcdef\r\n6\r\n", "413"},
           {"GET / HTTP/1.1\r\nX: " + std::string(100'000, 'x'), "431"},
           {"hello\r\n\r\n", "400"},
           {"PUT / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", "400"},
           {"PUT / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "400"},
           {"PUT / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", "400"}}) {
    EXPECT_THAT(reply_to(bytes), StartsWith("HTTP/1.1 " + status)) << bytes.substr(0, 80);
  }
  EXPECT_TRUE(peers.empty());
}

TEST_F(HttpServerTest, AClientThatSendsTooMuchLearnsWhy) {
  limits.max_body_bytes = 10;
  ASSERT_EQ(listen_tcp(), "");
  EXPECT_EQ(summary(send({"PUT", url(), {}, "0123456789"})), "200 PUT / 0123456789");
  EXPECT_THAT(summary(send({"PUT", url(), {}, std::string(16 << 20, 'x')})),
              AllOf(StartsWith("413 "), EndsWith("over 10 bytes\n")));
}

TEST_F(HttpServerTest, ClosesOnAClientThatStalls) {
  limits.io_timeout = std::chrono::milliseconds(20);
  EXPECT_EQ(reply_to("GET / HT"), "");
}

TEST_F(HttpServerTest, AHeaderThatWouldSplitTheResponseBecomesA500) {
  handler = [](const HttpRequest&, const Peer&, const HttpServer::Respond& respond) {
    respond(HttpResponse{.headers = {{"A", "1\r\nB: 2"}}});
  };
  ASSERT_EQ(listen_tcp(), "");
  EXPECT_EQ(get(url()), "500 ");
}

TEST_F(HttpServerTest, AHandlerMayAnswerLaterHangUpOrOutliveTheServer) {
  hold_requests();
  ASSERT_EQ(listen_tcp(), "");
  client = std::make_unique<HttpClient>(io, options);
  std::vector<std::string> results(3);
  for (std::size_t i = 0; i < results.size(); ++i) {
    client->send({"POST", url()}, [&, i](const HttpResult& result) { results[i] = summary(result); });
    run_until(io, [&] { return held.size() > i; });
  }
  held[1](HttpResponse{.body = "later"});
  held[1](HttpResponse{.body = "twice"});
  held[0](std::nullopt);
  run_until(io, [&] { return !results[0].empty() && !results[1].empty(); });
  server.reset();
  held[2](HttpResponse{});
  run_until(io, [&] { return !results[2].empty(); });
  EXPECT_THAT(results, testing::ElementsAre(StartsWith("lost: "), "200 later", StartsWith("lost: ")));
}

TEST_F(HttpServerTest, ACallerOverTheLimitWaitsForAFreeConnection) {
  limits.max_connections = 1;
  hold_requests();
  const std::string path = folder.path("api.sock");
  ASSERT_EQ(listen_unix(path), "");
  Wire first = Wire::to_path(path);
  Wire second = Wire::to_path(path);
  for (Wire* wire : {&first, &second}) wire->write("GET / HTTP/1.1\r\n\r\n");
  io.poll();
  ASSERT_EQ(held.size(), 1U);
  held[0](std::nullopt);
  run_until(io, [&] { return held.size() == 2; });
  held[1](HttpResponse{.body = "second"});
  EXPECT_EQ(second.read_message(), ok("second"));
}

}  // namespace
}  // namespace kedge::test
