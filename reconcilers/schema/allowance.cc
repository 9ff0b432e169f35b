#include "reconcilers/schema/allowance.h"

#include <fmt/format.h>

namespace kedge {

std::string Allowance::too_many_objects() const {
  return fmt::format("there are more than {} objects; give them in parts", most_objects);
}

bool has_more_values(std::string_view text, std::size_t most) {
  if (text.size() < most) return false;
  std::size_t values = 1;
  bool is_quoted = false;
  bool is_escaped = false;
  bool has_opened = false;
  for (const char c : text) {
    // A list or an object has one value more than it has commas, unless it is empty.
    if (has_opened && c > ' ') {
      has_opened = false;
      if (c != ']' && c != '}' && ++values > most) return true;
    }
    if (is_escaped) {
      is_escaped = false;
    } else if (c == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted) {
      is_escaped = c == '\\';
    } else if (c == '[' || c == '{') {
      has_opened = true;
    } else if (c == ',' && ++values > most) {
      return true;
    }
  }
  return false;
}

}  // namespace kedge
