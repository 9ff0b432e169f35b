#include <gtest/gtest.h>

#include "daemon/net/endpoint.h"

namespace kedge {
namespace {

TEST(Destination, IsOneOfGooglesHosts) {
  for (const auto* url : {"https://pubsub.googleapis.com/v1/projects/p/topics/a..b",
                          "https://US-logging.googleapis.com/v2/x?pageToken=/../",
                          "https://storage.googleapis.com/storage/v1/b/b/o/..%2Fa",
                          "https://iam.googleapis.com/v1/projects/p/serviceAccounts/a@b.test"}) {
    EXPECT_TRUE(check_destination(url)) << url;
  }
  for (const auto* url : {"", "http://pubsub.googleapis.com/", "https://pubsub.googleapis.com:8443/",
                          "https://pubsub.googleapis.com.example.test/", "https://notgoogleapis.com/",
                          "https://pubsub.googleapis.com@example.test/", "https://a@pubsub.googleapis.com/",
                          "https://example.test/.googleapis.com", "https://example.test?.googleapis.com",
                          "https://example.test#.googleapis.com", "https://example.test\\.googleapis.com/",
                          "https://example.test%2F.googleapis.com/", "https://example.test%00.googleapis.com/",
                          "//pubsub.googleapis.com/"}) {
    EXPECT_FALSE(check_destination(url)) << url;
  }
}

TEST(Destination, HasAPathThatNoServerShortens) {
  for (const std::string path : {"a/..", "a/../b", "a/./b", "a/.?b", "a/%2E%2e/b", "a/.%2e", "a#b", "a b", "a\r\nb"}) {
    EXPECT_FALSE(check_destination("https://pubsub.googleapis.com/v1/" + path)) << path;
  }
}

}  // namespace
}  // namespace kedge
