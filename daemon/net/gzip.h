#pragma once

#include <cstddef>
#include <expected>
#include <string>
#include <string_view>

namespace kedge::net {

// Stops as soon as the result passes `max_bytes`. The error completes "the body ...".
std::expected<std::string, std::string> gunzip(std::string_view compressed, std::size_t max_bytes);

}  // namespace kedge::net
