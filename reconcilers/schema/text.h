#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kedge {

std::vector<std::string> split(std::string_view text, char separator);
// In one allocation.
std::string joined(std::initializer_list<std::string_view> parts);
// What follows the last slash, or all of it.
std::string last_segment(std::string_view link);
std::string trim(std::string_view text);
std::string lower(std::string_view text);

// The whole of the text as a decimal number.
std::optional<std::int64_t> parse_integer(std::string_view text);

bool is_utf8(std::string_view bytes);

// In double quotes, escaped, and cut short if it is long.
std::string quote(std::string_view text);

// With control characters spelt out, so that it cannot move a cursor or start a log line.
std::string printable(std::string_view text);

// The candidate that `word` is most likely a slip for, or "".
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

// `; did you mean "x"?`, or "".
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);
std::string to_hex(std::string_view bytes);

// 16 bytes of BLAKE2b. Bodies are stored under it, so it never changes.
std::string digest(std::string_view bytes);

// A UUID that follows from the seed.
std::string uuid_from(std::string_view seed);

}  // namespace kedge
