// The paths of kedge/ignore-fields and kedge/allow-destroy.
#include "reconcilers/schema/path.h"
#include "tests/fuzz/target.h"

namespace kedge {

void fuzz(std::string_view input) {
  for (const auto& path : parse_paths(input).value_or(std::vector<Path>())) {
    const auto text = to_text(path);
    const auto again = parse_paths(text);
    require(again && again->size() == 1 && again->front().size() == path.size() && to_text(again->front()) == text,
            "a path that is written reads back the same");
    require(covers(to_text(Path(path.begin(), path.begin() + 1)), text), "a path lies within its first step");
  }
}

}  // namespace kedge
