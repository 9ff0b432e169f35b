#include "daemon/net/url.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "daemon/net/endpoint.h"
#include "daemon/net/http_client.h"
#include "daemon/net/proxy.h"

// These tests only read text; nothing is resolved or contacted.
namespace kedge {
namespace {

bool bypasses(std::string_view list, std::string_view url) { return net::bypasses_proxy(list, parse_url(url).value()); }

TEST(UrlTest, KeepsTheTargetAsWritten) {
  const Url url = parse_url("HTTPS://Service.Test/v1/a%2Fb:get?x=1%2C2#part").value();
  EXPECT_TRUE(url.tls);
  EXPECT_EQ(url.address(), "service.test:443");
  EXPECT_EQ(url.target, "/v1/a%2Fb:get?x=1%2C2");
  EXPECT_EQ(parse_url("http://[::1]:81").value().address(), "[::1]:81");
  EXPECT_EQ(parse_url("http://a.test?x").value().target, "/?x");
}

TEST(UrlTest, EncodesAllButUnreservedCharacters) { EXPECT_EQ(percent_encode("a-._~ +/é"), "a-._~%20%2B%2F%C3%A9"); }

TEST(EndpointTest, AcceptsHttpsAnywhereAndPlainHttpOnLoopback) {
  for (const char* good : {"https://a.test", "https://a.test:8443/", "http://127.0.0.1:80", "http://127.9.9.9",
                           "HTTP://LOCALHOST:1/", "http://[::1]:80"}) {
    EXPECT_TRUE(check_endpoint(good)) << good;
  }
  EXPECT_TRUE(is_plain_http("HTTP://localhost"));
  EXPECT_FALSE(is_plain_http("https://localhost"));
}

TEST(EndpointTest, RefusesTheRestWithoutShowingAPassword) {
  for (const char* bad : {"", "localhost:80", "http://", "ftp://localhost", "http://a.test", "http://192.0.2.1",
                          "http://0.0.0.0", "http://127.0.0.1.a.test", "http://localhost.a.test", "http://localhost:0",
                          "http://localhost:65536", "http://localhost/v1", "http://localhost?x", "http://localhost#x",
                          "http://localhost ", "https://me:hunter2@a.test", "http://localhost:hunter2@a.test"}) {
    const auto checked = check_endpoint(bad);
    ASSERT_FALSE(checked) << bad;
    EXPECT_FALSE(checked.error().contains("hunter2"));
  }
}

TEST(EndpointTest, RedirectsAndNamesTheRealService) {
  const HttpRequest request{"GET", "https://service.test/v1/a?b=https://c"};
  const HttpRequest redirected = redirect_to("http://127.0.0.1:1/", request);
  EXPECT_EQ(redirected.url, "http://127.0.0.1:1/v1/a?b=https://c");
  EXPECT_EQ(header(redirected.headers, "host"), "service.test");
  EXPECT_EQ(redirect_to("", request).url, request.url);
}

TEST(NoProxyTest, CoversDomainsAddressesRangesAndPorts) {
  for (const char* list : {"*", "a.test", ".a.test", "*.a.test", "x.test, B.A.TEST.", "b.a.test:443"}) {
    EXPECT_TRUE(bypasses(list, "https://b.a.test")) << list;
  }
  for (const char* list : {"", ",", ".", "c.b.a.test", "b.a.test:80", "est", "b.a", "0.0.0.0/0"}) {
    EXPECT_FALSE(bypasses(list, "https://b.a.test")) << list;
  }
  for (const char* list : {"192.0.2.130", "192.0.2.128/25", "192.0.2.130:443"}) {
    EXPECT_TRUE(bypasses(list, "https://192.0.2.130")) << list;
  }
  for (const char* list : {"2.130", "192.0.2.0/25", "192.0.2.130/33", "::/0"}) {
    EXPECT_FALSE(bypasses(list, "https://192.0.2.130")) << list;
  }
  for (const char* list : {"::1", "[::1]", "[0::1]:443", "::/64"}) EXPECT_TRUE(bypasses(list, "https://[::1]")) << list;
}

TEST(ProxySettingTest, RefusesAPasswordThatCouldPassForTheHost) {
  EXPECT_EQ(net::parse_proxy(" proxy.test:3128\n").value().address(), "proxy.test:3128");
  for (const char* bad : {"http://me:1/2@proxy.test", "http://me:1#2@proxy.test", "https://proxy.test"}) {
    EXPECT_FALSE(net::parse_proxy(bad)) << bad;
  }
}

TEST(ProxySettingTest, ComesFromEitherSpellingOfTheVariables) {
  setenv("HTTPS_PROXY", "", 1);
  setenv("https_proxy", "lower", 1);
  setenv("NO_PROXY", "upper", 1);
  setenv("no_proxy", "lower", 1);
  const auto options = HttpClientOptions::from_environment();
  for (const char* name : {"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"}) unsetenv(name);
  EXPECT_EQ(options.https_proxy, "lower");
  EXPECT_EQ(options.no_proxy, "upper");
}

}  // namespace
}  // namespace kedge
