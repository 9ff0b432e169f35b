#include "daemon/net/message_reader.h"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <cstdint>
#include <limits>

#include "daemon/net/ascii.h"
#include "reconcilers/schema/limits.h"

namespace kedge::net {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

constexpr std::size_t kReadBytes = std::size_t{16} << 10;
// A peer can announce any length, so little memory is set aside on its word.
constexpr std::uint64_t kMaxReservedBytes = std::uint64_t{1} << 20;
constexpr std::string_view kEmptyChunkedBody = "0\r\n\r\n";

}  // namespace

class MessageReader::Parser {
 public:
  virtual ~Parser() = default;
  // Removes from `bytes` what it has used.
  virtual Progress feed(std::string_view& bytes) = 0;
  virtual bool feed_end() = 0;
};

template <bool kIsRequest>
class MessageReader::BeastParser final : public Parser, public http::basic_parser<kIsRequest> {
 public:
  BeastParser(HttpMessage& message, bool head_only, std::size_t max_body_bytes)
      : message_(message), max_body_bytes_(max_body_bytes) {
    this->eager(true);
    this->skip(head_only);
    this->header_limit(limits::kHeadBytes);
    // Beast would hold its limit against the Content-Length of a response that has no body.
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  Progress feed(std::string_view& bytes) override {
    error_code error;
    while (!error && bytes.size() >= fewest_bytes() && !this->is_done()) {
      bytes.remove_prefix(this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error));
    }
    if (error == http::error::body_limit) return Progress::kBodyTooLarge;
    if (error == http::error::header_limit) return Progress::kHeadTooLarge;
    if (error && error != http::error::need_more) return Progress::kMalformed;
    if (this->is_done()) {
      message_.keep_alive = this->keep_alive();
      return Progress::kDone;
    }
    // Beast begins a body with its first byte, which a client that expects 100-continue has not sent.
    if (this->is_header_done() && this->content_length().value_or(0) > max_body_bytes_) return Progress::kBodyTooLarge;
    // Beast puts no bound on a chunk's first line or on trailers.
    return bytes.size() > limits::kHeadBytes ? Progress::kHeadTooLarge : Progress::kNeedMore;
  }

  bool feed_end() override { return this->is_header_done() && this->need_eof(); }

 private:
  // Beast 1.81 fails an assertion if it is shown an empty chunked body twice before all of it has come.
  std::size_t fewest_bytes() const {
    return this->is_header_done() && this->chunked() && !seen_chunk_ ? kEmptyChunkedBody.size() : 1;
  }

  void on_request_impl(http::verb, string_view method, string_view target, int version, error_code&) override {
    message_.method = method;
    message_.target = target;
    message_.http_1_0 = version == 10;
  }

  void on_response_impl(int status, string_view, int, error_code&) override { message_.status = status; }

  void on_field_impl(http::field field, string_view name, string_view value, error_code& error) override {
    if (message_.head_complete) return;  // A trailer must not pass for a header.
    head_bytes_ += name.size() + value.size();
    if (head_bytes_ > limits::kHeadBytes) error = http::error::header_limit;
    // Under any other coding, the two ends could disagree on where the body stops.
    if (field == http::field::transfer_encoding && !ascii::same_in_any_case(value, "chunked")) {
      error = http::error::bad_transfer_encoding;
    }
    message_.headers.emplace_back(name, value);
  }

  void on_header_impl(error_code&) override { message_.head_complete = true; }

  void on_body_init_impl(const boost::optional<std::uint64_t>& length, error_code& error) override {
    if (length && fits(*length, error)) message_.body.reserve(std::min(*length, kMaxReservedBytes));
  }

  std::size_t on_body_impl(string_view bytes, error_code& error) override {
    if (!fits(bytes.size(), error)) return 0;
    message_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  void on_chunk_header_impl(std::uint64_t size, string_view, error_code& error) override {
    seen_chunk_ = true;
    fits(size, error);
  }

  std::size_t on_chunk_body_impl(std::uint64_t, string_view bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }

  void on_finish_impl(error_code&) override {}

  bool fits(std::uint64_t more_bytes, error_code& error) const {
    if (more_bytes <= max_body_bytes_ - message_.body.size()) return true;
    error = http::error::body_limit;
    return false;
  }

  HttpMessage& message_;
  std::size_t max_body_bytes_;
  std::size_t head_bytes_ = 0;
  bool seen_chunk_ = false;
};

MessageReader::MessageReader() = default;
MessageReader::~MessageReader() = default;

void MessageReader::start(Expect expect, std::size_t max_body_bytes) {
  message_ = {};
  if (expect == Expect::kRequest) {
    parser_ = std::make_unique<BeastParser<true>>(message_, false, max_body_bytes);
  } else {
    parser_ = std::make_unique<BeastParser<false>>(message_, expect == Expect::kResponseHead, max_body_bytes);
  }
}

std::span<char> MessageReader::space() {
  if (begin_ > 0) {
    std::copy(buffer_.data() + begin_, buffer_.data() + end_, buffer_.data());
    end_ -= begin_;
    begin_ = 0;
  }
  if (buffer_.size() < end_ + kReadBytes / 2) buffer_.resize(end_ + kReadBytes, boost::container::default_init);
  return {buffer_.data() + end_, buffer_.size() - end_};
}

MessageReader::Progress MessageReader::parse(std::size_t new_bytes) {
  end_ += new_bytes;
  std::string_view bytes(buffer_.data() + begin_, end_ - begin_);
  const Progress progress = parser_->feed(bytes);
  begin_ = end_ - bytes.size();
  // A connection that waits for its next use keeps no buffer.
  if (progress == Progress::kDone && !has_unparsed()) {
    buffer_ = boost::container::vector<char>();
    begin_ = end_ = 0;
  }
  return progress;
}

bool MessageReader::finish() { return parser_->feed_end(); }

}  // namespace kedge::net
