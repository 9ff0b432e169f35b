#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/target.h"

void kedge::require(bool holds, std::string_view property) {
  if (holds) return;
  fmt::print(stderr, "This does not hold: {}\n", property);
  std::abort();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  kedge::fuzz({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
