#include "daemon/net/message_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>
// After <ostream>, which it uses and does not include.
#include <boost/beast/http/status.hpp>

#include "daemon/net/ascii.h"

namespace kedge::net {
namespace {

constexpr std::size_t kUsualHeadBytes = 512;

bool is_token(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) {
    const char letter = ascii::lower(c);
    return (letter >= 'a' && letter <= 'z') || (c >= '0' && c <= '9') ||
           std::string_view("-_.!#$%&'*+^`|~").contains(c);
  });
}

void append_header(std::string& out, std::string_view name, std::string_view value) {
  out.append(name).append(": ").append(value).append("\r\n");
}

std::expected<void, std::string> append_headers(std::string& out, const Headers& headers, std::string_view but) {
  for (const auto& [name, value] : headers) {
    if (!is_token(name)) return std::unexpected("a header's name is empty or holds a character that HTTP forbids");
    if (ascii::has_control(value)) return std::unexpected("the header " + name + " holds a control character");
    const bool ours = ascii::same_in_any_case(name, but) || ascii::same_in_any_case(name, "Content-Length") ||
                      ascii::same_in_any_case(name, "Transfer-Encoding");
    if (!ours) append_header(out, name, value);
  }
  return {};
}

// All of the head but its framing. False if it cannot be written.
bool append_head(std::string& out, const HttpResponse& response) {
  namespace http = boost::beast::http;
  if (response.status < 200 || response.status > 999) return false;
  out.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
  out.append(http::obsolete_reason(http::int_to_status(response.status))).append("\r\n");
  return append_headers(out, response.headers, "Connection").has_value();
}

bool allows_body(int status) { return status != 204 && status != 304; }

}  // namespace

std::expected<std::string, std::string> write_request(const HttpRequest& request, const Url& url,
                                                      std::string_view user_agent) {
  if (!is_token(request.method)) return std::unexpected("the method is empty or holds a character that HTTP forbids");
  if (ascii::has_control(user_agent)) return std::unexpected("the user agent holds a control character");

  std::string out;
  out.reserve(kUsualHeadBytes + request.body.size());
  out.append(request.method).append(" ").append(url.target).append(" HTTP/1.1\r\n");
  const std::string_view host = header(request.headers, "Host");
  append_header(out, "Host", host.empty() ? url.authority : host);
  if (auto written = append_headers(out, request.headers, "Host"); !written) return std::unexpected(written.error());
  if (header(request.headers, "User-Agent").empty()) append_header(out, "User-Agent", user_agent);
  if (header(request.headers, "Accept-Encoding").empty()) append_header(out, "Accept-Encoding", "gzip");
  // Google answers 411 to a write that states no length, even one with no body.
  if (!request.body.empty() || request.method == "POST" || request.method == "PUT" || request.method == "PATCH") {
    append_header(out, "Content-Length", std::to_string(request.body.size()));
  }
  out.append("\r\n").append(request.body);
  return out;
}

std::string write_response(const HttpResponse& response, ResponseFraming framing) {
  std::string out;
  out.reserve(kUsualHeadBytes + response.body.size());
  if (!append_head(out, response)) return write_response({.status = 500}, framing);
  if (!framing.keep_alive) append_header(out, "Connection", "close");
  if (framing.keep_alive && framing.http_1_0) append_header(out, "Connection", "keep-alive");
  const bool has_body = allows_body(response.status);
  if (has_body) append_header(out, "Content-Length", std::to_string(response.body.size()));
  out.append("\r\n");
  if (has_body && !framing.head_only) out.append(response.body);
  return out;
}

std::optional<std::string> write_stream_head(const HttpResponse& response, ResponseFraming framing) {
  std::string out;
  if (framing.head_only || !allows_body(response.status) || !append_head(out, response)) return std::nullopt;
  append_header(out, "Connection", "close");
  if (!framing.http_1_0) append_header(out, "Transfer-Encoding", "chunked");
  return out.append("\r\n");
}

void append_piece(std::string& out, std::string_view piece, ResponseFraming framing) {
  if (!framing.http_1_0) out.append(fmt::format("{:x}\r\n", piece.size()));
  out.append(piece);
  if (!framing.http_1_0) out.append("\r\n");
}

}  // namespace kedge::net
