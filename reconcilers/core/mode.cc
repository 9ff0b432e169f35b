#include "reconcilers/core/mode.h"

#include <algorithm>

#include "reconcilers/core/status.h"

namespace kedge {

Mode mode_named(std::string_view word) {
  if (word == "adopt") return Mode::kAdopt;
  if (word == "observe") return Mode::kObserve;
  return word == "paused" ? Mode::kPaused : Mode::kEnforce;
}

// Each mode does less than the one before it.
Mode mode_under(const pb::Settings& settings, Mode own) {
  if (settings.mode() == kAsIfEnforced && own != Mode::kPaused) return Mode::kEnforce;
  return std::max(own, mode_named(settings.mode()));
}

Mode own_mode(const World& world, const Object& object) {
  return policy_of({world.state, world.catalog, pb::Settings::default_instance()}, object).mode;
}

Obstacle deletion_held_by_mode() {
  return {reason::kDeleting,
          "The daemon only observes, so its deletion waits until that ends. To keep the resource, delete it again "
          "with --abandon"};
}

void withhold_write(Decision& decision, const Object& object, std::int64_t now_ms) {
  if (!std::holds_alternative<pb::Intent>(decision.steps.front())) return;
  decision.steps = {Wait{}};
  decision.blocked = true;
  set_status(decision.findings, object.state, reason::kDrifted, "The daemon only observes, so a write is withheld",
             true, now_ms);
}

}  // namespace kedge
