#include <fmt/format.h>

#include <algorithm>

#include "daemon/api/names.h"
#include "daemon/cli/moving.h"
#include "daemon/cli/output.h"
#include "daemon/shell/kinds_dir.h"
#include "daemon/shell/take_inventory.h"
#include "reconcilers/schema/spec_check.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

std::expected<std::vector<const Kind*>, std::string> kinds_named(const Catalog& catalog,
                                                                 const std::vector<std::string>& words) {
  std::vector<const Kind*> kinds;
  for (const auto& word : words) {
    const auto name = kind_named(catalog, word);
    if (!name) return std::unexpected(name.error());
    const auto* kind = catalog.find(*name);
    if (!kind) return std::unexpected(*name + " stands for nothing in the cloud");
    for (const auto* other : kinds) {
      if (other != kind && other->api().host() == kind->api().host() && other->api().name() == kind->api().name())
        return std::unexpected(fmt::format("{} and {} would describe the same; choose one", other->name(), *name));
    }
    kinds.push_back(kind);
  }
  return kinds;
}

}  // namespace

int run_export(const Arguments& arguments, const ExportArguments& own) {
  const auto config = load_config(arguments.config, arguments.settings);
  if (!config) return fail(config.error());
  const auto& project = config->settings.project();
  // Some names, such as a service account's, hold the id and cannot be made from the number.
  if (project.empty() || parse_integer(project)) {
    fail("give the project's id with --project");
    return kMisuse;
  }
  if (!arguments.space.empty() && !is_namespace_name(arguments.space))
    return fail(quote(arguments.space) + " is not a name: use lower-case letters, digits and dashes");
  for (const auto& location : own.locations) {
    if (!is_segment(location)) return fail(quote(location) + " is not a location");
  }
  const auto catalog = load_catalog(config->kinds_dir);
  if (!catalog) return fail(catalog.error());
  auto kinds = kinds_named(*catalog, own.kinds);
  if (!kinds) return fail(kinds.error());

  Budgets budgets(config->budgets);
  Inventory inventory(*catalog, {project, arguments.space, std::move(*kinds), own.locations}, budgets);
  if (const auto taken = take_inventory(*config, inventory); !taken) return fail(taken.error());
  const auto exported = manifests_for(*catalog, std::move(inventory.estate), arguments.space);
  print_documents(exported.manifests, arguments.output.empty() ? "yaml" : arguments.output);
  for (const auto& note : inventory.notes) print_progress("note: " + note);
  for (const auto& note : exported.notes) print_progress("note: " + note);
  for (const auto& failure : inventory.failures) print_progress("error: " + failure);
  const auto count = count_of(exported.manifests.size(), "manifest");
  if (!inventory.failures.empty())
    return fail(
        fmt::format("the export is incomplete: {}, and {}", count, count_of(inventory.failures.size(), "error")));
  print_progress(fmt::format("Exported {}.", count));
  return kSuccess;
}

}  // namespace kedge
