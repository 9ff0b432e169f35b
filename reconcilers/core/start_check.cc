#include <fmt/format.h>

#include "reconcilers/core/admit.h"
#include "reconcilers/core/identity.h"
#include "reconcilers/schema/text.h"

namespace kedge {

std::vector<std::string> check_start(const World& before, const World& after) {
  std::vector<std::string> faults;
  const bool same_project = before.settings.project() == after.settings.project();
  after.state.scan(pb::OBJECTS, "", [&](std::string_view text, std::string_view) {
    const auto key = Key::parse(text);
    if (is_local_kind(key.kind) || key.kind == kPolicyKind) return true;
    if (!after.catalog.find(key.kind)) {
      faults.push_back(fmt::format("{}: its kind is not known any more; give its file with --kinds-dir", key.title()));
    } else if (const auto state = same_project ? nullptr : after.state.object(text); state && is_pinned(*state)) {
      const auto object = load_object(after, state);
      const auto identity = identify(after, object, policy_of(after, object));
      const bool lost_project = !identity && identify(before, object, policy_of(before, object));
      if (lost_project || (identity && check_pin(object, *identity))) {
        faults.push_back(fmt::format("{}: it stands for {}, which takes --project {}", key.title(),
                                     state->findings().name(), quote(before.settings.project())));
      }
    }
    return true;
  });
  return faults;
}

}  // namespace kedge
