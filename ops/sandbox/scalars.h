// Integers, durations and times as Google's APIs spell them.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kedge::sandbox {

inline constexpr std::int64_t kDaySeconds = 86'400;

// A duration, or a time as the duration since 1970. In a negative duration, both parts are negative.
struct Seconds {
  std::int64_t whole = 0;
  std::int64_t nanos = 0;

  static Seconds from_ms(std::int64_t ms) { return {ms / 1000, ms % 1000 * 1'000'000}; }
  auto operator<=>(const Seconds&) const = default;
};

std::optional<std::int64_t> parse_integer(std::string_view text);

// The same in every build, which std::hash is not.
std::uint64_t stable_hash(std::string_view text);

// An etag or a fingerprint that follows from this text. It is valid base64.
std::string token_after(std::string_view text);

std::optional<Seconds> parse_duration(std::string_view text);
std::string format_duration(Seconds duration);

// RFC 3339. Any offset is read; UTC is written.
std::optional<Seconds> parse_time(std::string_view text);
std::string format_time(Seconds time);

}  // namespace kedge::sandbox
