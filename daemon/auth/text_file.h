#pragma once

#include <expected>
#include <string>

namespace kedge::auth {

// A small UTF-8 file, less its byte-order mark. The error completes "the file ...".
std::expected<std::string, std::string> read_text_file(const std::string& path);

}  // namespace kedge::auth
