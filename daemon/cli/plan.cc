#include <fmt/format.h>

#include <map>
#include <set>

#include "daemon/cli/change.h"
#include "daemon/cli/output.h"
#include "daemon/shell/driver.h"
#include "daemon/shell/kinds_dir.h"

namespace kedge {
namespace {

struct Look {
  char sign;
  Colour colour;
};

Look look_of(const std::string& action) {
  if (action == "create") return {'+', Colour::kGreen};
  if (action == "update") return {'~', Colour::kYellow};
  if (action == "none") return {'=', Colour::kNone};
  return {action == "delete" ? '-' : '!', Colour::kRed};
}

void print_entry(const json::object& entry, const std::string& action) {
  const auto& conditions = array_of(find(entry, "status.conditions"));
  const auto why = conditions.empty() ? "" : text_in(&conditions.front(), "reason");
  const auto& unchecked = array_of(find(entry, "unchecked"));
  if (action == "none" && (why == "UpToDate" || why.empty()) && unchecked.empty()) return;

  const auto [sign, colour] = look_of(action);
  print_line(fmt::format("{} {} {}", sign, action == "none" ? "leave" : action, key_of(entry).title()) +
                 (entry.contains("paused") ? "   (paused)" : ""),
             colour);
  const auto& requests = array_of(find(entry, "requests"));
  if (requests.empty() || (why != "Updating" && why != "Deleting")) print_line("    " + text_at(entry, "reason"));
  for (const auto& change : array_of(find(entry, "changes"))) {
    print_line("    " + change_text(change) + (text_in(&change, "cause") == "drift" ? "   (drift)" : ""));
  }
  for (const auto& path : unchecked)
    print_line("    ? " + text_of(&path) + ": unchecked, since a Secret or an id was not given");
  for (const auto& risk : array_of(find(entry, "risks"))) print_line("    ! RISK: " + text_of(&risk), Colour::kRed);
  for (const auto& request : requests) {
    print_line(fmt::format("    > {} {}", text_in(&request, "method"), text_in(&request, "url")), Colour::kCyan);
  }
  print_line("");
}

int show(const json::object& plan, const Arguments& arguments) {
  const bool as_text = arguments.output.empty();
  std::map<std::string, std::size_t> counts;
  std::size_t risky = 0;
  std::set<std::string> pauses;
  for (const auto& resource : array_of(find(plan, "resources"))) {
    const auto action = text_in(&resource, "action");
    ++counts[action];
    risky += array_of(member(&resource, "risks")).empty() ? 0 : 1;
    if (const auto* pause = member(&resource, "paused")) pauses.insert(text_in(pause, "summary"));
    if (as_text) print_entry(object_of(&resource), action);
  }
  if (as_text) {
    for (const auto& pause : pauses) print_line("Paused: " + pause + ". The plan shows what follows a resume.");
    print_line(fmt::format("Plan: {} to create, {} to update, {} to delete, {} unchanged{}{}.", counts["create"],
                           counts["update"], counts["delete"], counts["none"],
                           counts["blocked"] == 0 ? "" : fmt::format(", {} blocked", counts["blocked"]),
                           risky == 0 ? "" : fmt::format("; {} with risks", risky)));
  } else {
    print_data(plan, arguments.output);
  }
  if (counts["blocked"] > 0) return kFailure;
  return arguments.exit_code && counts["create"] + counts["update"] + counts["delete"] > 0 ? kHasChanges : kSuccess;
}

std::optional<std::vector<Manifest>> manifests_in(const std::vector<std::string>& paths, const Catalog& catalog,
                                                  const Arguments& arguments) {
  const auto sources = Sources::read(paths, arguments.skip_unsupported);
  if (sources) return sources->validated(catalog, arguments.space);
  fail(sources.error());
  return std::nullopt;
}

int plan_without_daemon(const Arguments& arguments) {
  const auto config = load_config(arguments.config, arguments.settings);
  if (!config) return fail(config.error());
  const auto catalog = load_catalog(config->kinds_dir);
  if (!catalog) return fail(catalog.error());
  auto manifests = manifests_in(arguments.files, *catalog, arguments);
  auto base = manifests ? manifests_in(arguments.base, *catalog, arguments) : std::nullopt;
  auto context = base ? manifests_in(arguments.context, *catalog, arguments) : std::nullopt;
  if (!context) return kFailure;
  // Against a base, no manifest at all is a plan to delete everything.
  if (manifests->empty() && base->empty())
    return fail(fmt::format("there is no manifest in {}", fmt::join(arguments.files, ", ")));
  const auto plan = plan_directly(*config, *catalog, {.manifests = std::move(*manifests), .rebase = arguments.rebase},
                                  std::move(*base), std::move(*context));
  return plan ? show(*plan, arguments) : fail(plan.error());
}

}  // namespace

int run_plan(const Arguments& arguments) {
  if (arguments.direct) return plan_without_daemon(arguments);
  if (arguments.files.empty()) {
    const auto plan = Client(arguments).post("plan", {{"namespace", arguments.space}});
    return plan ? show(*plan, arguments) : fail(plan.error().message);
  }
  auto sources = read_sources(arguments);
  if (!sources) return kFailure;
  const auto plan = Client(arguments).post("plan", request_for(*sources, arguments));
  if (!plan) return fail_with(plan.error(), *sources);
  sources->leave_out(array_of(find(*plan, "leftOut")));
  return show(*plan, arguments);
}

}  // namespace kedge
