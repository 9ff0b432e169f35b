// Taking a request's URL apart, and matching it against templates such as "projects/{project}/topics/{id}".
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ops/sandbox/error.h"

namespace kedge::sandbox {

using Parameters = std::map<std::string, std::string, std::less<>>;

// The parameter that takes two segments, such as "folders/F".
inline constexpr std::string_view kRootKey = "root*";

// Empty if there is none.
std::string_view parameter(const Parameters& parameters, std::string_view key);

// Views into a request, still percent-encoded.
struct Url {
  std::string_view host;    // without a port
  std::string_view target;  // the path and the query
  std::string_view path;
  std::string_view query;
};

Url split_url(const HttpRequest& request);

Result<std::string> percent_decode(std::string_view text);

// Refuses a key that comes twice.
Result<Parameters> parse_query(std::string_view query);

// A parameter stands for one or more characters other than "/", and for the same ones wherever it comes. {scope} is
// "global", "regions/R" or "zones/Z".
std::optional<Parameters> match(std::string_view pattern, std::string_view text);

// All of the name if it has no more than `count` segments.
std::string_view leading_segments(std::string_view name, int count);

// Stops short of the first parameter that has no value, so that what it returns is then a prefix of every match.
std::string expand(std::string_view pattern, const Parameters& parameters);

}  // namespace kedge::sandbox
