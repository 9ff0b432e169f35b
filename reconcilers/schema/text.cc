#include "reconcilers/schema/text.h"

#include <fmt/format.h>
#include <sodium.h>

#include <algorithm>
#include <bit>
#include <boost/json/serialize.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <numeric>

namespace kedge {
namespace {

constexpr std::size_t kQuotedBytes = 120;
constexpr std::size_t kDigestBytes = 16;

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

// Edits from one word to the other, where two swapped letters count as one.
std::size_t distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  std::iota(old.begin(), old.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
    std::swap(older, old);
    std::swap(old, row);
  }
  return old[b.size()];
}

std::string letters_of(std::string_view word) {
  auto letters = lower(word);
  std::erase_if(letters, [](char c) { return c == '_' || c == '-' || c == ' '; });
  return letters;
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string joined(std::initializer_list<std::string_view> parts) {
  std::size_t size = 0;
  for (const auto part : parts) size += part.size();
  std::string text;
  text.reserve(size);
  for (const auto part : parts) text += part;
  return text;
}

std::string last_segment(std::string_view link) { return std::string(link.substr(link.rfind('/') + 1)); }

std::string trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(kSpace) - first + 1));
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (auto& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

bool is_utf8(std::string_view bytes) {
  return boost::locale::conv::utf_to_utf<char>(bytes.begin(), bytes.end()).size() == bytes.size();
}

std::string quote(std::string_view text) {
  if (text.size() <= kQuotedBytes) return boost::json::serialize(boost::json::string_view(text));
  auto end = kQuotedBytes;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // not inside a UTF-8 sequence
  return quote(text.substr(0, end)) + "...";
}

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c >= 0x20 && c < 0x7F; })) return std::string(text);
  std::string result;
  int awaited = 0;  // bytes of a UTF-8 sequence
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = bytes_of(text)[i];
    // Outside a sequence, such a byte is a C1 control to a terminal that reads Latin-1.
    const bool is_stray = (byte & 0xE0) == 0x80 && awaited == 0;
    awaited = std::max(0, ((byte & 0xC0) == 0x80 ? awaited : std::countl_one(byte)) - 1);
    const bool c1 = byte == 0xC2 && i + 1 < text.size() && (bytes_of(text)[i + 1] & 0xE0) == 0x80;
    if (c1) {
      result += fmt::format("\\u{:04x}", bytes_of(text)[++i]);
      awaited = 0;
    } else if (byte == '\n') {
      result += "\\n";
    } else if (byte < 0x20 || byte == 0x7F || is_stray) {
      result += fmt::format("\\u{:04x}", byte);
    } else {
      result += text[i];
    }
  }
  return result;
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  if (word.size() > kQuotedBytes) return {};
  const auto typed = letters_of(word);
  std::string best;
  auto least = std::clamp<std::size_t>(typed.size() / 4, 1, 3) + 1;
  for (const auto& candidate : candidates) {
    const auto letters = letters_of(candidate);
    const auto edits = letters == typed + "ref" ? 1 : distance(typed, letters);
    if (edits < least) {
      least = edits;
      best = candidate;
    }
  }
  return best;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  const auto best = nearest(word, candidates);
  return best.empty() ? "" : fmt::format("; did you mean {}?", quote(best));
}

std::string to_base64(std::string_view bytes) {
  std::string text(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), bytes_of(bytes), bytes.size(), sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  std::size_t size = 0;
  if (sodium_base642bin(bytes_of(bytes), bytes.size(), text.data(), text.size(), "\r\n", &size, nullptr,
                        sodium_base64_VARIANT_ORIGINAL) != 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

std::string to_hex(std::string_view bytes) {
  std::string text((2 * bytes.size()) + 1, '\0');
  sodium_bin2hex(text.data(), text.size(), bytes_of(bytes), bytes.size());
  text.pop_back();
  return text;
}

std::string digest(std::string_view bytes) {
  // Until then, libsodium does not use the processor's vector instructions.
  [[maybe_unused]] static const int kStarted = sodium_init();
  std::string hash(kDigestBytes, '\0');
  crypto_generichash(bytes_of(hash), hash.size(), bytes_of(bytes), bytes.size(), nullptr, 0);
  return hash;
}

std::string uuid_from(std::string_view seed) {
  auto hex = to_hex(digest(seed));
  hex[12] = '4';
  hex[16] = '8';
  return fmt::format("{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4), hex.substr(16, 4),
                     hex.substr(20));
}

}  // namespace kedge
