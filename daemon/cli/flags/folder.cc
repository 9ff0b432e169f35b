#include "daemon/cli/folder.h"

#include "daemon/cli/flags/command_line.h"

namespace kedge {

void declare_folder_commands(CommandLine& line) {
  auto& folder = line.command("folder", "Show what was last taken from the daemon's folder, and what waits", run_folder,
                              R"(  kedge folder            # exits 1 while the folder is refused
  kedge folder -o json)");
  line.output(folder);
  line.socket(folder);

  auto& prune = line.command("prune", "Delete the objects that have left the daemon's folder and wait for consent",
                             run_prune, R"(  kedge prune             # lists them, and asks
  kedge prune --yes --wait)");
  prune.add_flag("-y,--yes", line.arguments.yes, "Do not ask");
  prune.add_flag("--wait", line.arguments.wait, "Wait until all are gone, or one fails for good");
  line.socket(prune);
}

}  // namespace kedge
