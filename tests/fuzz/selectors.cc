// Label and field selectors.
#include "daemon/api/selector.h"
#include "tests/fuzz/target.h"

namespace kedge {

void fuzz(std::string_view input) {
  if (const auto fields = FieldSelector::parse(input, {"metadata.name", "type"})) {
    const bool matches = fields->matches({{"metadata", {{"name", "a"}}}, {"type", 7}});
    const auto name = fields->required("metadata.name");
    require(!matches || name.empty() || name == "a", "what matches has the name that is required");
  }
  const auto selector = Selector::parse(input);
  if (!selector || input.empty()) return;
  const auto twice = Selector::parse(std::string(input).append(",").append(input));
  for (const auto& labels : {json::object(), json::object{{"a", "b"}, {"team", ""}, {"size", "7"}}}) {
    const bool matches = selector->matches(labels);
    require(!twice || twice->matches(labels) == matches, "to repeat the terms changes nothing");
  }
}

}  // namespace kedge
