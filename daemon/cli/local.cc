#include "daemon/cli/change.h"
#include "daemon/cli/output.h"
#include "daemon/shell/daemon.h"
#include "daemon/shell/kinds_dir.h"
#include "daemon/shell/log.h"
#include "reconcilers/schema/text.h"

namespace kedge {

int run_serve(const Arguments& arguments) {
  auto overrides = arguments.settings;
  if (!arguments.socket.empty()) overrides["socket"] = arguments.socket;
  ConfigSource source(arguments.config, std::move(overrides), arguments.data_dir);
  const auto served = arguments.verify ? source.check() : serve(arguments.data_dir, std::move(source));
  if (served) return kSuccess;
  for (const auto& line : split(served.error(), '\n')) log_error(line);
  return kFailure;
}

int run_validate(const Arguments& arguments) {
  const auto folder = arguments.settings.find("kindsDir");
  const auto catalog = load_catalog(folder == arguments.settings.end() ? "" : folder->second);
  if (!catalog) return fail(catalog.error());
  const auto sources = read_sources(arguments);
  const auto manifests = sources ? sources->validated(*catalog, arguments.space) : std::nullopt;
  if (!manifests) return kFailure;
  print_line(count_of(manifests->size(), "object") + (manifests->size() == 1 ? " is valid." : " are valid."));
  return kSuccess;
}

}  // namespace kedge
