#include "daemon/net/http.h"

#include "daemon/net/ascii.h"

namespace kedge {

std::string_view header(const Headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (ascii::same_in_any_case(key, name)) return value;
  }
  return {};
}

}  // namespace kedge
