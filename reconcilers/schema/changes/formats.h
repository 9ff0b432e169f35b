#pragma once

#include <string_view>

namespace kedge {

// Kubernetes ignores a string's format unless it is one of those that it knows.
bool is_checked_format(std::string_view format);
bool has_format(std::string_view text, std::string_view format);

}  // namespace kedge
