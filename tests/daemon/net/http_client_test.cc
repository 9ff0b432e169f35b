#define ZLIB_CONST
#include <zlib.h>

#include <future>

#include "tests/daemon/net/client_fixture.h"

namespace kedge::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;
using testing::StartsWith;
using HttpClientTest = ClientFixture;

constexpr const char* kGzipped = "Content-Encoding: gzip\r\n";

std::string gzip(const std::string& plain) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

void echo(Wire& wire) { wire.write(ok(wire.read_message())); }

void answer_once_then_hang_up_on_the_next(Wire& wire) {
  answer(ok("first"))(wire);
  wire.read_message();
}

TEST_F(HttpClientTest, WritesTheRequestWithItsOwnFraming) {
  const ScriptedServer server({echo});
  const auto result =
      send({"PATCH", server.url() + "v1/a%2Fb?mask=x,y", {{"X-A", "1"}, {"content-length", "9"}}, "{}"});
  EXPECT_EQ(summary(result), "200 PATCH /v1/a%2Fb?mask=x,y HTTP/1.1\r\nHost: 127.0.0.1:" + server.port() +
                                 "\r\nX-A: 1\r\nUser-Agent: kedge (gzip)\r\nAccept-Encoding: gzip\r\n"
                                 "Content-Length: 2\r\n\r\n{}");
}

TEST_F(HttpClientTest, SendsTheCallersHostAndTheLengthOfAnEmptyWrite) {
  const ScriptedServer server({echo});
  EXPECT_THAT(summary(send({"POST", server.url(), {{"host", "service.test"}}})),
              AllOf(HasSubstr("Host: service.test\r\n"), Not(HasSubstr("127.0.0.1")), HasSubstr("Content-Length: 0")));
}

TEST_F(HttpClientTest, ReadsEveryFramingOfAResponse) {
  const std::string large(3 << 20, 'x');
  for (const auto& [bytes, expected] : std::vector<std::pair<std::string, std::string>>{
           {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1;x=y\r\nc\r\n0\r\nT: 1\r\n\r\n",
            "200 abc"},
           {"HTTP/1.0 200 OK\r\n\r\nto the end", "200 to the end"},
           {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\n" + ok("final"), "200 final"},
           {"HTTP/1.1 204 No Content\r\n\r\n", "204 "},
           {"HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n", "302 "},
           {ok(large), "200 " + large}}) {
    const ScriptedServer server({answer(bytes)});
    EXPECT_TRUE(get(server.url()) == expected) << bytes.substr(0, 80);
  }
}

TEST_F(HttpClientTest, ExpectsNoBodyAfterHead) {
  const ScriptedServer server({answer("HTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\n")});
  EXPECT_EQ(summary(send({"HEAD", server.url()})), "200 ");
}

TEST_F(HttpClientTest, ReusesAConnection) {
  const ScriptedServer server({[](Wire& wire) {
    for (const char* body : {"1", "2", "3"}) answer(ok(body))(wire);
  }});
  EXPECT_EQ(get(server.url()), "200 1");
  EXPECT_EQ(post(server.url()), "200 2");
  EXPECT_EQ(get(server.url()), "200 3");
}

TEST_F(HttpClientTest, NoticesThatAnIdleConnectionWasClosedBeforeItWrites) {
  std::promise<void> closed;
  const ScriptedServer server({[&](Wire& wire) {
                                 answer(ok("first"))(wire);
                                 wire.hang_up();
                                 closed.set_value();
                               },
                               answer(ok("second"))});
  EXPECT_EQ(post(server.url()), "200 first");
  closed.get_future().wait();
  EXPECT_EQ(post(server.url()), "200 second");
}

TEST_F(HttpClientTest, DoesNotReuseAConnectionThatIsUnfit) {
  for (const std::string& first : {ok("first", "Connection: close\r\n"), ok("first") + ok("unasked")}) {
    const ScriptedServer server({[&](Wire& wire) {
                                   answer(first)(wire);
                                   EXPECT_EQ(wire.read_to_end(), "");
                                 },
                                 answer(ok("second"))});
    EXPECT_EQ(post(server.url()), "200 first");
    EXPECT_EQ(post(server.url()), "200 second");
  }
}

TEST_F(HttpClientTest, DoesNotReuseAConnectionPastTheIdleTimeout) {
  options.idle_timeout = {};
  const ScriptedServer server({answer_once_then_hang_up_on_the_next, answer(ok("second"))});
  EXPECT_EQ(post(server.url()), "200 first");
  EXPECT_EQ(post(server.url()), "200 second");
}

TEST_F(HttpClientTest, RepeatsAGetThatMetAClosingConnection) {
  const ScriptedServer server({answer_once_then_hang_up_on_the_next, answer(ok("again"))});
  EXPECT_EQ(get(server.url()), "200 first");
  EXPECT_EQ(get(server.url()), "200 again");
}

TEST_F(HttpClientTest, NeverRepeatsAWrite) {
  const ScriptedServer server({answer_once_then_hang_up_on_the_next});
  EXPECT_EQ(post(server.url()), "200 first");
  EXPECT_THAT(post(server.url()), MatchesRegex("lost: .*closed before any response"));
  EXPECT_FALSE(server.has_unserved_caller());
}

TEST_F(HttpClientTest, AClosedPortIsNotSent) {
  const ScriptedServer closed({});
  EXPECT_THAT(post(closed.url()), StartsWith("not sent: cannot connect to 127.0.0.1:" + closed.port()));
}

TEST_F(HttpClientTest, AMissingUnixSocketIsNotSent) {
  options.unix_socket = folder.path("absent.sock");
  EXPECT_THAT(post("http://localhost/"), StartsWith("not sent: cannot connect to " + options.unix_socket));
}

TEST_F(HttpClientTest, AnOverlongSocketPathIsRefused) {
  options.unix_socket = folder.path(std::string(200, 'a'));
  EXPECT_THAT(post("http://localhost/"), MatchesRegex("refused: .*too long for a socket.*"));
}

TEST_F(HttpClientTest, ABadRequestIsRefusedWithoutQuotingIt) {
  const ScriptedServer closed({});
  for (const HttpRequest& request : std::vector<HttpRequest>{{"GET", "hunter2"},
                                                             {"GET", closed.url("ftp://127.0.0.1")},
                                                             {"GET", closed.url("http://me:hunter2@127.0.0.1")},
                                                             {"GET", closed.url() + "a hunter2"},
                                                             {"GET /hunter2", closed.url()},
                                                             {"GET", closed.url(), {{"A", "hunter2\r\nB: 1"}}},
                                                             {"GET", closed.url(), {{"Host", "hunter2\r\nB: 1"}}},
                                                             {"GET", closed.url(), {{"A: hunter2", "1"}}}}) {
    EXPECT_THAT(summary(send(request)), AllOf(StartsWith("refused: "), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(HttpClientTest, AnyFailureAfterTheWriteIsLost) {
  options.max_body_bytes = 1000;
  for (const auto& [bytes, why] : std::vector<std::pair<std::string, std::string>>{
           {"", "before any response"},
           {"HTTP/1.1 200 OK\r\nContent-Le", "in the middle of the response"},
           {"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort", "in the middle of the response"},
           {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n", "in the middle of the response"},
           {"SSH-2.0-OpenSSH\r\n\r\n", "not valid HTTP/1.1"},
           {ok("ab", "Content-Length: 1\r\n"), "not valid HTTP/1.1"},
           {ok("", "X: " + std::string(100'000, 'x') + "\r\n"), "headers are too large"},
           {ok(std::string(1001, 'x')), "over 1000 bytes"},
           {"HTTP/1.0 200 OK\r\n\r\n" + std::string(1001, 'x'), "over 1000 bytes"},
           {ok("plain", kGzipped), "not valid gzip"},
           {ok(gzip("cut short").substr(0, 20), kGzipped), "not valid gzip"},
           {ok("x", "Content-Encoding: br\r\n"), "other than gzip"}}) {
    const ScriptedServer server({answer(bytes)});
    EXPECT_THAT(post(server.url()), AllOf(StartsWith("lost: "), EndsWith(why))) << bytes.substr(0, 80);
  }
}

TEST_F(HttpClientTest, ATimeoutAfterTheWriteIsLost) {
  options.request_timeout = std::chrono::milliseconds(200);
  const ScriptedServer server({[](Wire& wire) { wire.read_to_end(); }});
  EXPECT_THAT(post(server.url()), MatchesRegex("lost: .*timed out after 200 ms with no response"));
}

TEST_F(HttpClientTest, TakesAResponseThatComesBeforeTheBodyIsSent) {
  const ScriptedServer server({[](Wire& wire) {
    wire.read_some();
    wire.write("HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno");
  }});
  EXPECT_EQ(summary(send({"POST", server.url(), {}, std::string(16 << 20, 'x')})), "413 no");
}

TEST_F(HttpClientTest, DecompressesGzip) {
  const ScriptedServer server({answer(ok(gzip("one ") + gzip("two"), kGzipped))});
  const HttpResult result = send({"GET", server.url()});
  ASSERT_EQ(summary(result), "200 one two");
  EXPECT_EQ(header(result->headers, "content-encoding"), "");
}

TEST_F(HttpClientTest, HoldsTheLimitAgainstTheDecompressedSize) {
  options.max_body_bytes = 100'000;
  const ScriptedServer full({answer(ok(gzip(std::string(100'000, 'x')), kGzipped))});
  EXPECT_EQ(get(full.url()).size(), 100'004U);
  const ScriptedServer bomb({answer(ok(gzip(std::string(5'000'000, 'x')), kGzipped))});
  EXPECT_THAT(get(bomb.url()), MatchesRegex("lost: .*over 100000 bytes once decompressed"));
}

TEST_F(HttpClientTest, AnIdleConnectionDoesNotKeepTheLoopRunning) {
  const ScriptedServer server({answer_once_then_hang_up_on_the_next});
  EXPECT_EQ(get(server.url()), "200 first");
  io.restart();
  io.run_for(kPatience);
  EXPECT_TRUE(io.stopped());
  client.reset();
}

TEST_F(HttpClientTest, ACallbackMayDestroyTheClientWhichDropsTheOtherCalls) {
  const ScriptedServer answering({answer(ok(""))});
  const ScriptedServer silent({[](Wire& wire) { wire.read_to_end(); }});
  client = std::make_unique<HttpClient>(io, options);
  client->send({"GET", silent.url()}, [](const HttpResult&) { ADD_FAILURE() << "called back"; });
  client->send({"GET", answering.url()}, [&](const HttpResult&) { client.reset(); });
  io.run_for(kPatience);
  EXPECT_TRUE(io.stopped());
  EXPECT_EQ(client, nullptr);
}

}  // namespace
}  // namespace kedge::test
