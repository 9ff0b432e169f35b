#pragma once

#include <boost/container/vector.hpp>
#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "daemon/net/http.h"

namespace kedge::net {

// A request or a response, as read from a connection.
struct HttpMessage {
  std::string method;
  std::string target;
  int status = 0;
  Headers headers;
  std::string body;
  bool head_complete = false;
  bool http_1_0 = false;
  bool keep_alive = false;
};

// Turns the bytes of one connection into messages. It does no I/O, which keeps Beast's parser apart from Asio's
// templates: together they take a minute to compile.
class MessageReader {
 public:
  enum class Expect { kRequest, kResponse, kResponseHead };
  enum class Progress { kNeedMore, kDone, kMalformed, kHeadTooLarge, kBodyTooLarge };

  MessageReader();
  ~MessageReader();

  // Begins the next message. Bytes that came after the last one belong to it.
  void start(Expect expect, std::size_t max_body_bytes);

  // Where to put bytes from the connection; `parse` is then told how many there were.
  std::span<char> space();
  Progress parse(std::size_t new_bytes);
  // The peer has closed. True if that is how this message ends.
  bool finish();

  HttpMessage& message() { return message_; }
  std::size_t body_bytes() const { return message_.body.size(); }
  bool has_unparsed() const { return begin_ != end_; }

 private:
  class Parser;
  template <bool kIsRequest>
  class BeastParser;

  std::unique_ptr<Parser> parser_;
  HttpMessage message_;
  boost::container::vector<char> buffer_;  // Unlike std::vector, it can grow without being filled.
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace kedge::net
