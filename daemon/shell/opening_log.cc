#include "daemon/shell/opening_log.h"

#include <fmt/format.h>

#include "daemon/engine/plan.h"
#include "daemon/shell/log.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/restore.h"

namespace kedge {
namespace {

// Paths but no values, like the rest of the log.
std::string planned_line(const json::object& entry) {
  std::vector<std::string> paths;
  for (const auto& change : array_of(find(entry, "changes"))) paths.push_back(text_in(&change, "path"));
  const Key key{text_at(entry, "kind"), text_at(entry, "namespace"), text_at(entry, "name")};
  auto line = fmt::format("{} {}: {}", text_at(entry, "action"), key.title(), text_at(entry, "reason"));
  if (!paths.empty()) line += fmt::format(" [{}]", fmt::join(paths, ", "));
  for (const auto& risk : array_of(find(entry, "risks"))) line += "; RISK: " + text_of(&risk);
  return line;
}

void log_plan(const json::object& plan) {
  const auto& resources = array_of(find(plan, "resources"));
  std::size_t listed = 0;
  for (const auto& resource : resources) {
    if (text_in(&resource, "action") == "none") continue;
    ++listed;
    log_warning("plan after the restore: " + planned_line(object_of(&resource)));
  }
  log_warning(
      fmt::format("plan after the restore: {} of {} objects would be written or are blocked. `kedge plan` "
                  "shows more; apply what is newer than the backup, and then `kedge resume`",
                  listed, resources.size()));
}

}  // namespace

void log_what_holds(Backend& backend) {
  const auto world = backend.engine().world();
  for (const auto& pause : pauses_in(world.state)) log_warning("still paused: " + pause_text(pause));
  if (awaits_resume_after_restore(world.state)) backend.plan({.stored = stored_keys(world, "")}, log_plan);
}

}  // namespace kedge
