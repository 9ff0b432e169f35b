#pragma once

#include <string_view>

namespace kedge {

// Each target defines it. It may refuse any input, but must not throw, crash, leak or hang.
void fuzz(std::string_view input);

// Ends the program unless the property holds.
void require(bool holds, std::string_view property);

}  // namespace kedge
