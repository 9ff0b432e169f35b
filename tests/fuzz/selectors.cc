// Label selectors.
#include "daemon/api/selector.h"
#include "tests/fuzz/target.h"

namespace kedge {

void fuzz(std::string_view input) {
  const auto selector = Selector::parse(input);
  if (!selector || input.empty()) return;
  const auto twice = Selector::parse(std::string(input).append(",").append(input));
  for (const auto& labels : {json::object(), json::object{{"a", "b"}, {"team", ""}, {"size", "7"}}}) {
    const bool matches = selector->matches(labels);
    require(!twice || twice->matches(labels) == matches, "to repeat the terms changes nothing");
  }
}

}  // namespace kedge
