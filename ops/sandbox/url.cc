#include "ops/sandbox/url.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "ops/sandbox/document.h"

namespace kedge::sandbox {
namespace {

constexpr auto kNone = std::string_view::npos;

// A template up to and including its first parameter, and what follows.
struct Head {
  std::string_view literal;
  std::string_view key;  // empty if the template has no parameter
  std::string_view rest;
};

Head head_of(std::string_view pattern) {
  const auto open = pattern.find('{');
  const auto close = pattern.find('}', open);
  if (close == kNone) return {pattern};
  return {pattern.substr(0, open), pattern.substr(open + 1, close - open - 1), pattern.substr(close + 1)};
}

Result<std::string> decode_query_part(std::string_view part) {
  std::string spaced(part);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decode(spaced);
}

}  // namespace

std::string_view parameter(const Parameters& parameters, std::string_view key) {
  const auto found = parameters.find(key);
  return found == parameters.end() ? std::string_view() : found->second;
}

Url split_url(const HttpRequest& request) {
  Url url{.host = header(request.headers, "Host"), .target = request.url};
  if (const auto scheme = url.target.find("://"); !url.target.starts_with('/') && scheme != kNone) {
    url.target.remove_prefix(scheme + 3);
    const auto authority = url.target.substr(0, url.target.find_first_of("/?"));
    url.target.remove_prefix(authority.size());
    if (url.host.empty()) url.host = authority;
  }
  if (!url.host.ends_with(']')) url.host = url.host.substr(0, url.host.rfind(':'));
  url.path = url.target.substr(0, url.target.find('?'));
  url.query = url.target.substr(std::min(url.path.size() + 1, url.target.size()));
  return url;
}

Result<std::string> percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const auto digits = text.substr(at + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) {
        return invalid(fmt::format("\"{}\" is not percent-encoded properly", text));
      }
      at += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

Result<Parameters> parse_query(std::string_view query) {
  Parameters parameters;
  if (query.empty()) return parameters;
  for (const std::string_view pair : split(query, '&')) {
    const auto equals = pair.find('=');
    const auto key = decode_query_part(pair.substr(0, equals));
    auto value = decode_query_part(equals == kNone ? "" : pair.substr(equals + 1));
    if (!key || !value) return std::unexpected(key ? value.error() : key.error());
    if (!parameters.emplace(*key, *std::move(value)).second) {
      return invalid(fmt::format("the query parameter \"{}\" is given twice", *key));
    }
  }
  return parameters;
}

std::optional<Parameters> match(std::string_view pattern, std::string_view text) {
  const auto [literal, key, rest] = head_of(pattern);
  if (!text.starts_with(literal)) return std::nullopt;
  text.remove_prefix(literal.size());
  if (key.empty()) return text.empty() ? std::optional(Parameters()) : std::nullopt;

  std::size_t start = 0;
  if (key == "scope") {
    if (text.starts_with("regions/") || text.starts_with("zones/")) {
      start = text.find('/') + 1;
    } else if (text.substr(0, text.find('/')) != "global") {
      return std::nullopt;
    }
  }
  if (key == kRootKey) {
    const auto word = text.substr(0, text.find('/'));
    if (word != "projects" && word != "folders" && word != "organizations" && word != "billingAccounts")
      return std::nullopt;
    start = word.size() + 1;
  }
  const std::size_t longest = std::min(text.find('/', start), text.size());
  // Only a parameter that shares its segment, as in "{id}:move", can end before the segment does.
  const std::size_t shortest = rest.empty() || rest.starts_with('/') ? longest : 1;
  for (std::size_t size = longest; size >= shortest && size > start; --size) {
    if (auto parameters = match(rest, text.substr(size))) {
      const std::string_view value = text.substr(0, size);
      if (parameters->emplace(key, value).first->second == value) return parameters;
    }
  }
  return std::nullopt;
}

std::string_view leading_segments(std::string_view name, int count) {
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '/' && --count == 0) return name.substr(0, at);
  }
  return name;
}

std::string expand(std::string_view pattern, const Parameters& parameters) {
  std::string text;
  while (true) {
    const auto [literal, key, rest] = head_of(pattern);
    const std::string_view value = parameter(parameters, key);
    text.append(literal).append(value);
    if (value.empty()) return text;
    pattern = rest;
  }
}

}  // namespace kedge::sandbox
