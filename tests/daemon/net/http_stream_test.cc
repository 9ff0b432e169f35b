#include <gmock/gmock.h>

#include <boost/asio/steady_timer.hpp>

#include "daemon/net/http_server.h"
#include "tests/daemon/net/loop.h"
#include "tests/daemon/net/scratch_folder.h"
#include "tests/daemon/net/wire.h"

namespace kedge::test {
namespace {

using testing::EndsWith;
using testing::StartsWith;

constexpr std::string_view kWatch = "GET /watch HTTP/1.1\r\n\r\n";
constexpr std::size_t kMoreThanASocketHolds = std::size_t{8} << 20;

class HttpStreamTest : public testing::Test {
 protected:
  void listen() {
    const auto handler = [this](const HttpRequest& request, const Peer&, const HttpServer::Respond& respond) {
      HttpResponse response{.body = "first"};
      if (request.url == "/watch") response.more = [this](auto stream) { streams.push_back(std::move(stream)); };
      ++requests;
      respond(response);
    };
    server = std::move(HttpServer::listen_unix(io, path, handler, limits).value());
  }

  void ask(Wire& wire, std::string_view request = kWatch) {
    wire.write(request);
    run_until(io, [this, before = requests] { return requests > before; });
    io.poll();
  }

  void let_pass(std::chrono::milliseconds time) {
    bool has_passed = false;
    boost::asio::steady_timer timer(io, time);
    timer.async_wait([&](auto) { has_passed = true; });
    run_until(io, [&] { return has_passed; });
  }

  boost::asio::io_context io;
  ScratchFolder folder;
  std::string path = folder.path("api.sock");
  HttpServerOptions limits;
  int requests = 0;
  std::vector<std::unique_ptr<HttpStream>> streams;
  std::unique_ptr<HttpServer> server;
};

TEST_F(HttpStreamTest, PiecesLeaveAsChunksAndLettingGoEndsTheBody) {
  listen();
  Wire wire = Wire::to_path(path);
  ask(wire);
  EXPECT_EQ(wire.read_some(),
            "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nfirst\r\n");
  for (const auto* piece : {"eleven long", "", "z"}) streams[0]->write(piece);
  streams.clear();
  io.poll();
  EXPECT_EQ(wire.read_to_end(), "b\r\neleven long\r\n1\r\nz\r\n0\r\n\r\n");
}

TEST_F(HttpStreamTest, Http10GetsNoChunksAndHeadNoStream) {
  listen();
  Wire old = Wire::to_path(path);
  ask(old, "GET /watch HTTP/1.0\r\n\r\n");
  streams[0]->write(" second");
  streams.clear();
  io.poll();
  EXPECT_THAT(old.read_to_end(), EndsWith("close\r\n\r\nfirst second"));
  Wire head = Wire::to_path(path);
  ask(head, "HEAD /watch HTTP/1.1\r\n\r\n");
  EXPECT_THAT(head.read_some(), EndsWith("\r\n\r\n"));
  EXPECT_TRUE(streams.empty());
}

TEST_F(HttpStreamTest, AQuietStreamOutlastsTheTimeoutAndNoticesThatItsPeerHasGone) {
  limits.io_timeout = std::chrono::milliseconds(100);
  listen();
  Wire wire = Wire::to_path(path);
  ask(wire);
  let_pass(limits.io_timeout * 2);
  EXPECT_TRUE(streams[0]->is_open());
  wire.hang_up();
  run_until(io, [&] { return !streams[0]->is_open(); });
  streams[0]->write("late");
  EXPECT_EQ(streams[0]->backlog_bytes(), 0U);
}

TEST_F(HttpStreamTest, TheBacklogIsWhatThePeerHasNotTaken) {
  listen();
  Wire wire = Wire::to_path(path);
  ask(wire);
  streams[0]->write(std::string(kMoreThanASocketHolds, 'x'));
  io.poll();
  EXPECT_GT(streams[0]->backlog_bytes(), kMoreThanASocketHolds / 2);
  std::size_t taken = 0;
  while (streams[0]->backlog_bytes() > 0) {
    taken += wire.read_some().size();
    io.poll();
  }
  EXPECT_GT(taken, kMoreThanASocketHolds / 2);
  EXPECT_TRUE(streams[0]->is_open());
}

TEST_F(HttpStreamTest, AStalledStreamIsClosedAfterTheTimeout) {
  limits.io_timeout = std::chrono::milliseconds(100);
  listen();
  Wire wire = Wire::to_path(path);
  ask(wire);
  streams[0]->write(std::string(kMoreThanASocketHolds, 'x'));
  run_until(io, [&] { return !streams[0]->is_open(); });
  EXPECT_THAT(wire.read_to_end(), EndsWith("x"));
}

TEST_F(HttpStreamTest, StreamsLeaveRoomForRequestsAndOnlyAStalledOneGivesWay) {
  limits.max_connections = 3;
  listen();
  Wire quiet = Wire::to_path(path);
  Wire stalled = Wire::to_path(path);
  ask(quiet);
  ask(stalled);
  streams[1]->write(std::string(kMoreThanASocketHolds, 'x'));
  io.poll();
  Wire third = Wire::to_path(path);
  ask(third);
  EXPECT_THAT(third.read_message(), StartsWith("HTTP/1.1 429 "));
  EXPECT_EQ(streams.size(), 2U);

  Wire fourth = Wire::to_path(path);
  ask(fourth, "GET / HTTP/1.1\r\n\r\n");
  EXPECT_EQ(fourth.read_message(), ok("first"));
  EXPECT_TRUE(streams[0]->is_open());
  EXPECT_FALSE(streams[1]->is_open());
}

TEST_F(HttpStreamTest, AStreamMayOutliveTheServer) {
  listen();
  Wire wire = Wire::to_path(path);
  ask(wire);
  server.reset();
  EXPECT_FALSE(streams[0]->is_open());
  streams[0]->write("late");
  EXPECT_THAT(wire.read_to_end(), EndsWith("first\r\n"));
}

}  // namespace
}  // namespace kedge::test
