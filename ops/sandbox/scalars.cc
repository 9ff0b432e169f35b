#include "ops/sandbox/scalars.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <charconv>
#include <chrono>
#include <cstdlib>

namespace kedge::sandbox {
namespace {

constexpr std::int64_t kMaxDurationSeconds = 315'576'000'000;  // protobuf's limit

std::int64_t nanos_of(std::string fraction) {
  fraction.resize(9, '0');
  return parse_integer(fraction).value_or(0);
}

// Google writes 0, 3, 6 or 9 digits.
std::string fraction_of(std::int64_t nanos) {
  std::string text = fmt::format(".{:09}", std::abs(nanos));
  while (text.ends_with("000")) text.resize(text.size() - 3);
  return text == "." ? "" : text;
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

std::string token_after(std::string_view text) { return fmt::format("{:012x}", stable_hash(text) >> 16U); }

std::optional<Seconds> parse_duration(std::string_view text) {
  static const RE2 kPattern(R"((-?)(\d+)(?:\.(\d{1,9}))?s)");
  std::string minus;
  std::int64_t whole = 0;
  std::string fraction;
  if (!RE2::FullMatch(text, kPattern, &minus, &whole, &fraction) || whole > kMaxDurationSeconds) return std::nullopt;
  const int sign = minus.empty() ? 1 : -1;
  return Seconds{sign * whole, sign * nanos_of(fraction)};
}

std::string format_duration(Seconds duration) {
  return fmt::format("{}{}{}s", duration < Seconds() ? "-" : "", std::abs(duration.whole), fraction_of(duration.nanos));
}

std::optional<Seconds> parse_time(std::string_view text) {
  static const RE2 kPattern(R"((\d{4})-(\d\d)-(\d\d)T([01]\d|2[0-3]):([0-5]\d):([0-5]\d))"
                            R"((?:\.(\d{1,9}))?(Z|[-+](?:[01]\d|2[0-3]):[0-5]\d))");
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  std::int64_t hour = 0;
  std::int64_t minute = 0;
  std::int64_t second = 0;
  std::string fraction;
  std::string zone;
  if (!RE2::FullMatch(text, kPattern, &year, &month, &day, &hour, &minute, &second, &fraction, &zone)) {
    return std::nullopt;
  }
  const auto date = std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day);
  if (!date.ok()) return std::nullopt;
  if (zone != "Z") {
    const std::int64_t offset = *parse_integer(zone.substr(1, 2)) * 60 + *parse_integer(zone.substr(4, 2));
    minute += zone.front() == '+' ? -offset : offset;
  }
  const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  return Seconds{days * kDaySeconds + hour * 3600 + minute * 60 + second, nanos_of(fraction)};
}

std::string format_time(Seconds time) {
  const std::chrono::sys_seconds moment{std::chrono::seconds(time.whole)};
  const auto midnight = std::chrono::floor<std::chrono::days>(moment);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss clock(moment - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), fraction_of(time.nanos));
}

}  // namespace kedge::sandbox
