#include "tests/daemon/net/client_fixture.h"

namespace kedge::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;
using testing::StartsWith;
using Script = ScriptedServer::Script;

constexpr const char* kByName = "https://localhost";
constexpr const char* kByAddress = "https://127.0.0.1";

class TlsTest : public ClientFixture {
 protected:
  TlsTest() { trust(Certificate::issue("DNS:localhost,IP:127.0.0.1")); }

  void trust(Certificate given) {
    certificate = std::move(given);
    options.ca_file = folder.write("ca.pem", certificate.pem);
    client.reset();
  }

  Script tell_server_name() const {
    return [this](Wire& wire) {
      ASSERT_TRUE(wire.accept_tls(certificate));
      answer(ok("name=" + wire.server_name()))(wire);
    };
  }

  static Script expect_no_request(const Certificate& shown) {
    return [shown](Wire& wire) { EXPECT_FALSE(wire.accept_tls(shown)); };
  }

  Certificate certificate;
};

TEST_F(TlsTest, NamesTheHostInTheHandshakeButNeverAnAddress) {
  const ScriptedServer server({tell_server_name(), tell_server_name()});
  EXPECT_EQ(get(server.url("https://LocalHost")), "200 name=localhost");
  EXPECT_EQ(get(server.url(kByAddress)), "200 name=");
}

TEST_F(TlsTest, RefusesAnUnknownAuthority) {
  const ScriptedServer server({expect_no_request(Certificate::issue("DNS:localhost"))});
  EXPECT_THAT(post(server.url(kByName)), MatchesRegex("refused: .*certificate is not accepted.*"));
}

TEST_F(TlsTest, TrustsOnlyTheSystemsAuthoritiesByDefault) {
  options.ca_file.clear();
  const ScriptedServer server({expect_no_request(certificate)});
  EXPECT_THAT(post(server.url(kByName)), MatchesRegex("refused: .*self.signed.*SSL_CERT_FILE"));
}

TEST_F(TlsTest, RefusesACertificateForAnotherHost) {
  for (const auto& [names, base] : std::vector<std::pair<std::string, std::string>>{
           {"DNS:other.test", kByName}, {"", kByName}, {"DNS:localhost", kByAddress}, {"IP:127.0.0.2", kByAddress}}) {
    trust(Certificate::issue(names));
    const ScriptedServer server({expect_no_request(certificate)});
    EXPECT_THAT(post(server.url(base)), MatchesRegex("refused: .*mismatch")) << names;
  }
}

TEST_F(TlsTest, HoldsTheCertificateAgainstTheUrlAndNotTheHostHeader) {
  trust(Certificate::issue("DNS:other.test"));
  const ScriptedServer server({expect_no_request(certificate)});
  EXPECT_THAT(summary(send({"GET", server.url(kByName), {{"Host", "other.test"}}})),
              MatchesRegex("refused: .*mismatch"));
}

TEST_F(TlsTest, RefusesAnExpiredCertificate) {
  trust(Certificate::issue("DNS:localhost", -1));
  const ScriptedServer server({expect_no_request(certificate)});
  EXPECT_THAT(post(server.url(kByName)), MatchesRegex("refused: .*expired"));
}

TEST_F(TlsTest, RefusesToGoOnWithoutItsAuthorities) {
  options.ca_file = folder.write("bad.pem", "not a certificate");
  const ScriptedServer closed({});
  EXPECT_THAT(post(closed.url(kByAddress)), AllOf(StartsWith("refused: "), HasSubstr(options.ca_file)));
}

TEST_F(TlsTest, RefusesAServerThatSpeaksPlainHttp) {
  const ScriptedServer server({[](Wire& wire) {
    wire.read_some();
    wire.write("HTTP/1.1 400 Bad Request\r\n\r\n");
  }});
  EXPECT_THAT(post(server.url(kByAddress)), MatchesRegex("refused: .*does not speak TLS.*"));
}

TEST_F(TlsTest, AHandshakeThatIsCutOffIsNotSent) {
  const ScriptedServer server({[](Wire& wire) { wire.read_some(); }});
  EXPECT_THAT(post(server.url(kByAddress)), MatchesRegex("not sent: .*handshake failed.*"));
}

TEST_F(TlsTest, EitherTimeoutDuringTheHandshakeIsNotSent) {
  for (const auto timeout : {&HttpClientOptions::connect_timeout, &HttpClientOptions::request_timeout}) {
    HttpClientOptions hasty = options;
    hasty.*timeout = std::chrono::milliseconds(20);
    client = std::make_unique<HttpClient>(io, hasty);
    const ScriptedServer server({[](Wire& wire) { wire.read_to_end(); }});
    EXPECT_THAT(post(server.url(kByAddress)), MatchesRegex("not sent: .*timed out after 20 ms.*"));
  }
}

TEST_F(TlsTest, ReusesAConnectionForLargeMessages) {
  const std::string body(1 << 20, 'x');
  const ScriptedServer server({[&](Wire& wire) {
    ASSERT_TRUE(wire.accept_tls(certificate));
    for (int i = 0; i < 3; ++i) wire.write(ok(wire.read_message()));
  }});
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(summary(send({"PUT", server.url(kByName), {}, body})).ends_with(body));
}

TEST_F(TlsTest, ABodyWithNoLengthCountsOnlyAfterAProperGoodbye) {
  const Script cut = [&](Wire& wire) {
    ASSERT_TRUE(wire.accept_tls(certificate));
    answer("HTTP/1.1 200 OK\r\n\r\nall")(wire);
  };
  const ScriptedServer server({cut, [&](Wire& wire) {
                                 cut(wire);
                                 wire.end_tls();
                               }});
  EXPECT_THAT(get(server.url(kByName)), MatchesRegex("lost: .*in the middle of the response"));
  EXPECT_EQ(get(server.url(kByName)), "200 all");
}

using ProxyTest = TlsTest;

TEST_F(ProxyTest, TunnelsWithItsLoginWhichTheOriginNeverSees) {
  const ScriptedServer origin({});
  const std::string address = "localhost:" + origin.port();
  const ScriptedServer proxy({[&](Wire& wire) {
    EXPECT_EQ(wire.read_message(), "CONNECT " + address + " HTTP/1.1\r\nHost: " + address +
                                       "\r\nProxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n");
    wire.write("HTTP/1.0 200 Connection established\r\n\r\n");
    tell_server_name()(wire);
    wire.write(ok(wire.read_message()));
  }});
  options.https_proxy = proxy.url("http://me:p%40ss@127.0.0.1");
  EXPECT_EQ(get(origin.url(kByName)), "200 name=localhost");
  EXPECT_THAT(get(origin.url(kByName)), AllOf(StartsWith("200 GET / "), Not(HasSubstr("Proxy"))));
}

TEST_F(ProxyTest, HoldsTheCertificateAgainstTheOrigin) {
  trust(Certificate::issue("IP:127.0.0.1"));
  const ScriptedServer origin({});
  const ScriptedServer proxy({[&](Wire& wire) {
    answer("HTTP/1.1 200 OK\r\n\r\n")(wire);
    expect_no_request(certificate)(wire);
  }});
  options.https_proxy = "127.0.0.1:" + proxy.port();
  EXPECT_THAT(post(origin.url(kByName)), MatchesRegex("refused: .*through the proxy.*mismatch"));
}

TEST_F(ProxyTest, AFailedTunnelIsNeverLostAndNeverShowsThePassword) {
  const ScriptedServer origin({});
  const ScriptedServer proxy({answer("HTTP/1.1 407 hunter2\r\nContent-Length: 7\r\n\r\nhunter2"),
                              answer("HTTP/1.1 403 No\r\n\r\n"), answer("HTTP/1.1 502 Later\r\n\r\n"), answer("")});
  options.https_proxy = proxy.url("http://me:hunter2@127.0.0.1");
  for (const char* expected :
       {"refused: .*407; check.*", "refused: .*403", "not sent: .*502", "not sent: .*closed.*"}) {
    EXPECT_THAT(post(origin.url(kByName)), AllOf(MatchesRegex(expected), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(ProxyTest, ABadSettingIsRefusedAndNotBypassed) {
  const ScriptedServer origin({});
  options.https_proxy = origin.url("socks5://me:hunter2@127.0.0.1");
  EXPECT_THAT(post(origin.url(kByName)), AllOf(MatchesRegex("refused: .*HTTPS_PROXY.*"), Not(HasSubstr("hunter2"))));
}

TEST_F(ProxyTest, IsSkippedForNoProxyAndForPlainHttp) {
  const ScriptedServer proxy({});
  const ScriptedServer origin({tell_server_name(), answer(ok("plain"))});
  options.https_proxy = proxy.url();
  options.no_proxy = "other.test, localhost";
  EXPECT_EQ(get(origin.url(kByName)), "200 name=localhost");
  EXPECT_EQ(get(origin.url()), "200 plain");
  EXPECT_THAT(get(origin.url(kByAddress)), MatchesRegex("not sent: .*through the proxy.*"));
}

}  // namespace
}  // namespace kedge::test
