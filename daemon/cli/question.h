#pragma once

#include <string_view>

namespace kedge {

// Asks on the terminal. Without one, the answer is no.
bool user_confirms(std::string_view question);

}  // namespace kedge
