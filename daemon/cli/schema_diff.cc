#include <fmt/format.h>

#include <algorithm>

#include "daemon/cli/commands.h"
#include "daemon/cli/crd_files.h"
#include "daemon/cli/output.h"
#include "reconcilers/schema/changes/change.h"

namespace kedge {
namespace {

json::object schema_changes_view(const std::vector<SchemaChange>& changes) {
  json::object view = {{"breaking", json::array()}, {"safe", json::array()}};
  for (const auto& change : changes) {
    view[change.is_breaking ? "breaking" : "safe"].get_array().push_back(json::object{
        {"kind", change.kind}, {"version", change.version}, {"path", change.path}, {"message", change.message}});
  }
  return view;
}

void print_schema_change(const SchemaChange& change) {
  print_line(fmt::format("{:9} {}{}{}: {}{}{}", change.is_breaking ? "breaking" : "safe", change.kind,
                         change.version.empty() ? "" : "/", change.version, change.path,
                         change.path.empty() ? "" : ": ", change.message),
             change.is_breaking ? Colour::kRed : Colour::kNone);
}

}  // namespace

int run_schema_diff(const Arguments& arguments) {
  const auto before = read_crd_files({arguments.schema.before});
  if (!before) return fail(before.error());
  const auto after = read_crd_files({arguments.schema.after});
  if (!after) return fail(after.error());

  auto changes = crd_changes(*before, *after);
  const auto safe = std::ranges::stable_partition(changes, &SchemaChange::is_breaking).size();
  const auto breaking = changes.size() - safe;
  if (!arguments.output.empty()) {
    print_data(schema_changes_view(changes), arguments.output);
  } else if (changes.empty()) {
    print_line("No changes.");
  } else {
    std::ranges::for_each(changes, print_schema_change);
    const auto count = count_of(changes.size(), "change");
    print_line(breaking > 0 ? fmt::format("{}: {} breaking, {} safe.", count, breaking, safe) : count + ", all safe.");
  }
  return breaking > 0 ? kFailure : kSuccess;
}

}  // namespace kedge
