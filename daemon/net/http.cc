#include "daemon/net/http.h"

#include <ctime>

#include "daemon/net/ascii.h"

namespace kedge {

std::string_view header(const Headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (ascii::same_in_any_case(key, name)) return value;
  }
  return {};
}

std::optional<std::int64_t> parse_http_date(std::string_view text) {
  std::tm parts{};
  if (strptime(std::string(text).c_str(), "%a, %d %b %Y %H:%M:%S GMT", &parts) == nullptr) return std::nullopt;
  return timegm(&parts);
}

}  // namespace kedge
