#pragma once

#include <string>
#include <string_view>

namespace kedge::net {

std::string to_base64(std::string_view bytes);

}  // namespace kedge::net
