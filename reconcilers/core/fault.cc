#include "reconcilers/core/fault.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Sort = Fault::Sort;

constexpr std::int64_t kFirstRetryMs = 250;
constexpr std::int64_t kFirstSlowRetryMs = 2'000;
constexpr std::int64_t kLongestRetryMs = 120'000;
constexpr std::int64_t kInvalidRetryMs = 600'000;
constexpr std::int64_t kLongestRetryAfterMs = 3'600'000;
constexpr std::uint32_t kTokenRepeats = 2;
constexpr std::uint32_t kMostStaleTries = 6;
constexpr std::uint32_t kMostDeniedTries = 12;  // Some quotas count writes by the day.
constexpr std::size_t kLongestMessage = 600;

// The HTTP status of each google.rpc.Code.
constexpr std::array kStatusOfCode = {200, 499, 500, 400, 504, 404, 409, 403, 429,
                                      400, 409, 400, 501, 500, 503, 500, 401};
constexpr std::int64_t kAborted = 10;
constexpr std::int64_t kFailedPrecondition = 9;

// An error in Google's form, with the words by which its services tell one cause from another.
struct Error {
  int status = 0;
  std::string message;
  std::string code;  // the first of the words, as it was spelt
  std::vector<std::string> words;
  std::int64_t retry_after_ms = 0;

  void add_word(const std::string& word) {
    if (word.empty()) return;
    if (code.empty()) code = word;
    std::erase(words.emplace_back(lower(word)), '_');
  }
  bool has(std::string_view word) const { return std::ranges::count(words, word) > 0; }
  bool says(std::string_view phrase) const { return lower(message).contains(phrase); }
};

Error read_error(const json::object& body, int status) {
  Error error{.status = status, .message = text_at(body, "message")};
  error.add_word(text_at(body, "status"));
  for (const auto* list : {"errors", "details"}) {
    for (const auto& item : array_of(find(body, list))) {
      error.add_word(text_in(&item, "reason"));
      error.add_word(text_in(&item, "code"));
      if (error.message.empty()) error.message = text_in(&item, "message");
      if (const auto delay = normal_duration(text_in(&item, "retryDelay"))) {
        error.retry_after_ms = 1000 * parse_integer(delay->substr(0, delay->find_first_of(".s"))).value_or(0);
      }
    }
  }
  return error;
}

Sort sort_of(const Error& error) {
  const bool is_rate_limit = error.has("ratelimitexceeded") || error.has("userratelimitexceeded") ||
                             error.says("exceeded rate limits") || (error.says("quota") && error.says("per minute"));
  switch (error.status) {
    case 400:
      if (error.has("resourcenotready") || error.says("peering operation in progress")) return Sort::kTransient;
      if (error.has("failedprecondition") || error.has("resourceinusebyanotherresource")) return Sort::kDenied;
      return Sort::kInvalid;
    case 401:
      return Sort::kToken;
    case 403:
      return is_rate_limit ? Sort::kTransient : Sort::kDenied;
    case 404:
      return Sort::kNotFound;
    case 409:
      if (error.has("operationinprogress")) return Sort::kTransient;
      return error.has("aborted") ? Sort::kConflict : Sort::kExists;
    case 412:
      return Sort::kConflict;
    case 408:
    case 429:
    case 499:
      return Sort::kTransient;
    default:
      return error.status >= 500 && error.status != 501 ? Sort::kTransient : Sort::kDenied;
  }
}

// Cuts between characters, since a status must stay UTF-8.
std::string shortened(std::string text) {
  if (text.size() <= kLongestMessage) return text;
  auto end = kLongestMessage;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return text.substr(0, end) + "...";
}

Fault from_error(const Error& error) {
  return {.sort = sort_of(error),
          .may_have_landed = error.status >= 500 || error.status == 408 || error.status == 499,
          .message = fmt::format("{}{}{}: {}", error.status, error.code.empty() ? "" : " ", shortened(error.code),
                                 shortened(error.message)),
          .retry_after_ms = error.retry_after_ms};
}

// The codes are those of PostgreSQL's appendix "Error Codes".
Fault from_sql(const std::string& state, const std::string& message) {
  const auto is_among = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return state.starts_with(prefix); });
  };
  // A session can be ended while its commit waits for a standby.
  const bool is_cut_off = is_among({"08", "57P"});
  // Two changes of one row of the catalog at once give an internal error.
  const bool is_race = is_among({"23505", "40", "42704", "42710", "XX000"});
  return {.sort = is_race                                                     ? Sort::kConflict
                  : is_cut_off || is_among({"25006", "53", "55", "57", "58"}) ? Sort::kTransient
                                                                              : Sort::kDenied,
          .may_have_landed = is_cut_off,
          .message = fmt::format("{}: {}", state, shortened(message))};
}

}  // namespace

Fault fault_of(const State& state, const pb::Reply& answer) {
  if (answer.failure() != pb::Reply::ANSWERED) {
    return {.sort = answer.failure() == pb::Reply::REFUSED ? Sort::kDenied : Sort::kTransient,
            .may_have_landed = answer.failure() == pb::Reply::LOST,
            .message = is_utf8(answer.message()) ? shortened(answer.message()) : "an error whose message is not text"};
  }
  const auto status = static_cast<int>(answer.status());
  const auto body = parse_or_empty(state.body(answer.body()));
  if (!answer.sqlstate().empty()) return from_sql(answer.sqlstate(), text_at(body, "message"));
  const auto& error = object_of(find(body, "error"));
  const bool is_googles = error.contains("code") || error.contains("message");
  auto fault = from_error(is_googles ? read_error(error, status)
                                     : Error{.status = status, .message = "the answer is not in the API's form"});
  // A front end or a proxy has answered, and says nothing of the resource.
  if (!is_googles && fault.sort != Sort::kToken && status != 403) fault.sort = Sort::kTransient;
  if (status / 100 == 2) fault.may_have_landed = true;
  fault.retry_after_ms = std::max<std::int64_t>(fault.retry_after_ms, answer.retry_after_ms());
  return fault;
}

Fault fault_of_operation(const json::object& error, int http_status) {
  auto read = read_error(error, http_status);
  const auto* code = find(error, "code");
  if (code && code->is_int64() && code->get_int64() > 0 && code->get_int64() < std::ssize(kStatusOfCode)) {
    read.status = kStatusOfCode.at(code->get_int64());
    if (code->get_int64() == kAborted) read.add_word("ABORTED");
    if (code->get_int64() == kFailedPrecondition) read.add_word("FAILED_PRECONDITION");
  }
  if (read.status == 0) read.status = read.has("internalerror") ? 500 : 400;
  auto fault = from_error(read);
  fault.message = "the operation failed: " + fault.message;
  return fault;
}

bool Fault::is_lasting(std::uint32_t failures) const {
  if (sort == Sort::kToken) return failures >= kTokenRepeats;
  // Something that was made a moment ago may not be known everywhere yet.
  if (sort == Sort::kNotFound || sort == Sort::kExists) return failures >= 2;
  if (sort == Sort::kConflict) return failures >= kMostStaleTries;
  return sort == Sort::kInvalid || sort == Sort::kDenied;
}

std::int64_t Fault::backoff_ms(std::uint32_t failures, std::string_view seed) const {
  const bool gives_up =
      is_lasting(failures) && (sort == Sort::kConflict || (sort == Sort::kDenied && failures >= kMostDeniedTries));
  if (sort == Sort::kInvalid || gives_up) return kInvalidRetryMs + jittered(kLongestRetryMs, seed);
  if (sort == Sort::kToken && !is_lasting(failures)) return 0;
  const auto first = is_lasting(failures) ? kFirstSlowRetryMs : kFirstRetryMs;
  const auto span = std::min(first << std::min(failures, 20U), kLongestRetryMs);
  return std::max(jittered(span, seed), std::min(retry_after_ms, kLongestRetryAfterMs));
}

std::int64_t jittered(std::int64_t span_ms, std::string_view seed) {
  const auto hash = digest(seed);
  const std::int64_t share = static_cast<unsigned char>(hash[0]) * 256 + static_cast<unsigned char>(hash[1]);
  return span_ms / 2 + span_ms * share / 65536;
}

}  // namespace kedge
