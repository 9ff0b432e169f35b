#include "daemon/net/message_reader.h"

#include <gtest/gtest.h>

namespace kedge::net {
namespace {

using Progress = MessageReader::Progress;

// The body, if the message ends with the last piece and no sooner.
std::string read_in_pieces(MessageReader::Expect expect, const std::vector<std::string_view>& pieces) {
  MessageReader reader;
  reader.start(expect, 100);
  Progress progress = Progress::kNeedMore;
  for (const std::string_view piece : pieces) {
    if (progress != Progress::kNeedMore) return "ended early";
    progress = reader.parse(piece.copy(reader.space().data(), piece.size()));
  }
  return progress == Progress::kDone && !reader.has_unparsed() ? reader.message().body : "did not end";
}

void expect_at_every_cut(MessageReader::Expect expect, std::string_view bytes, const std::string& body) {
  std::vector<std::string_view> single_bytes;
  for (std::size_t first = 0; first < bytes.size(); ++first) {
    single_bytes.push_back(bytes.substr(first, 1));
    for (std::size_t second = first; second < bytes.size(); ++second) {
      const std::vector pieces{bytes.substr(0, first), bytes.substr(first, second - first), bytes.substr(second)};
      ASSERT_EQ(read_in_pieces(expect, pieces), body) << testing::PrintToString(pieces);
    }
  }
  EXPECT_EQ(read_in_pieces(expect, single_bytes), body) << bytes;
}

TEST(MessageReaderTest, WhereTheNetworkCutsAMessageChangesNothing) {
  for (const auto& [rest, body] : std::vector<std::pair<std::string, std::string>>{
           {"Content-Length: 0\r\n\r\n", ""},
           {"A: 1\r\nContent-Length: 2\r\n\r\nab", "ab"},
           {"Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n", ""},
           {"Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1;x=y\r\nc\r\n0\r\n\r\n", "abc"},
           {"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nT: 1\r\n\r\n", "a"}}) {
    expect_at_every_cut(MessageReader::Expect::kRequest, "PUT / HTTP/1.1\r\n" + rest, body);
    expect_at_every_cut(MessageReader::Expect::kResponse, "HTTP/1.1 200 OK\r\n" + rest, body);
  }
}

TEST(MessageReaderTest, SoItIsForAMessageWithNoHeaders) {
  expect_at_every_cut(MessageReader::Expect::kRequest, "GET / HTTP/1.0\r\n\r\n", "");
  expect_at_every_cut(MessageReader::Expect::kResponseHead, "HTTP/1.1 200 Connection established\r\n\r\n", "");
}

}  // namespace
}  // namespace kedge::net
