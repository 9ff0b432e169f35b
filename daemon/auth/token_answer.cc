#include "daemon/auth/token_answer.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <optional>
#include <utility>

#include "daemon/auth/json_fields.h"
#include "daemon/net/ascii.h"
#include "daemon/net/url.h"

namespace kedge::auth {
namespace {

using Kind = CallFailure::Kind;
using std::chrono::seconds;

constexpr seconds kUsualLifetime = std::chrono::hours(1);
constexpr seconds kLongestLifetime = std::chrono::hours(12);
// For a token that is said to have expired already, which means that one of the two clocks is wrong.
constexpr seconds kDoubtfulLifetime = std::chrono::minutes(1);
constexpr std::size_t kMaxQuotedBytes = 400;
constexpr std::size_t kTellingBytes = 8;

// A server may quote a secret cut short or escaped, so any telling piece of one counts.
bool reveals(std::string_view word, std::string_view secret) {
  if (secret.empty()) return false;
  const std::size_t size = std::min(kTellingBytes, secret.size());
  for (std::size_t at = 0; at + size <= word.size(); ++at) {
    if (secret.contains(word.substr(at, size))) return true;
  }
  return false;
}

// A server's words, made fit for one line of a log.
std::string quotable(std::string_view text, Secrets secrets) {
  for (std::size_t i = secrets.size(); i > 0; --i) secrets.push_back(percent_encode(secrets[i - 1]));
  std::string result;
  while (!(text = ascii::trimmed(text)).empty()) {
    if (result.size() >= kMaxQuotedBytes) return result + " ...";
    std::string word(text.substr(0, text.find_first_of(" \t\r\n")));
    text.remove_prefix(word.size());
    std::erase_if(word, ascii::is_control);
    const bool hidden = word.size() > kMaxQuotedBytes || std::any_of(secrets.begin(), secrets.end(), [&](auto& secret) {
                          return reveals(word, secret);
                        });
    result.append(result.empty() ? "" : " ").append(hidden ? "(sensitive)" : word);
  }
  return result;
}

// Only the fields that are meant for people are quoted, never a whole body.
CallFailure refusal(const HttpResponse& response, const Secrets& secrets) {
  const auto body = parse_json_object(response.body).value_or(boost::json::object());
  const std::string code = text_field(body, "error");
  const std::string detail = text_field(body, "error_description");
  std::string said = text_field(object_field(body, "error"), "message");
  if (said.empty()) said = detail.empty() ? code : code + ": " + detail;

  const int status = response.status;
  const bool transient = status == 408 || status == 429 || status >= 500 || code == "internal_failure" ||
                         code == "server_error" || code == "temporarily_unavailable";
  std::string message = fmt::format("the answer was {}", status);
  if (!said.empty()) message += " (" + quotable(said, secrets) + ")";
  if (code == "invalid_grant") message += "; the credential may have expired or been revoked, or this clock is wrong";
  return {transient ? Kind::kNotSent : Kind::kRefused, message};
}

std::expected<boost::json::object, CallFailure> answer_with_token(const HttpResult& result, const Secrets& secrets,
                                                                  std::string_view field) {
  const auto body = accepted_body(result, secrets);
  if (!body) return std::unexpected(body.error());
  auto answer = parse_json_object(*body);
  if (!answer) return std::unexpected(CallFailure{Kind::kNotSent, "the answer " + answer.error()});
  if (const std::string token = text_field(*answer, field); token.empty() || !ascii::is_visible(token)) {
    return std::unexpected(CallFailure{Kind::kNotSent, fmt::format("the answer holds no usable {}", field)});
  }
  return std::move(*answer);
}

// RFC 3339, to the second.
std::optional<std::chrono::sys_seconds> parse_time(const std::string& text) {
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return std::nullopt;
  while (*rest == '.' || (*rest >= '0' && *rest <= '9')) ++rest;
  if (strptime(rest, "%z", &fields) == nullptr) return std::nullopt;
  const seconds offset(fields.tm_gmtoff);
  return std::chrono::sys_seconds(seconds(timegm(&fields))) - offset;
}

seconds plausible(seconds lifetime, seconds longest) {
  return lifetime <= seconds(0) ? kDoubtfulLifetime : std::min(lifetime, longest);
}

}  // namespace

std::expected<std::string, CallFailure> accepted_body(const HttpResult& result, const Secrets& secrets) {
  if (!result) {
    const Kind kind = result.error().kind == Kind::kRefused ? Kind::kRefused : Kind::kNotSent;
    return std::unexpected(CallFailure{kind, result.error().message});
  }
  if (result->status / 100 != 2) return std::unexpected(refusal(*result, secrets));
  return result->body;
}

GrantResult read_oauth_answer(const HttpResult& result, const Secrets& secrets) {
  const auto answer = answer_with_token(result, secrets, "access_token");
  if (!answer) return std::unexpected(answer.error());
  const seconds lifetime(integer_field(*answer, "expires_in").value_or(kUsualLifetime.count()));
  return Grant{text_field(*answer, "access_token"), plausible(lifetime, kLongestLifetime)};
}

GrantResult read_iam_answer(const HttpResult& result, const Secrets& secrets, seconds asked_for,
                            std::chrono::system_clock::time_point now) {
  const auto answer = answer_with_token(result, secrets, "accessToken");
  if (!answer) return std::unexpected(answer.error());
  const auto expiry = parse_time(text_field(*answer, "expireTime"));
  const seconds lifetime = expiry ? *expiry - std::chrono::floor<seconds>(now) : asked_for;
  return Grant{text_field(*answer, "accessToken"), plausible(lifetime, asked_for)};
}

Granted with_context(std::string context, Granted done) {
  return [context = std::move(context), done = std::move(done)](GrantResult grant) {
    if (!grant) grant.error().message.insert(0, context + ": ");
    done(std::move(grant));
  };
}

}  // namespace kedge::auth
