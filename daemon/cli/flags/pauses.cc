#include "daemon/cli/flags/command_line.h"

namespace kedge {
namespace {

void resume(CommandLine& line) {
  auto& resume = line.command("resume", "Allow the writes that an upgrade of kedge or of a kind has held", run_resume,
                              R"(  kedge resume                      # all of them
  kedge resume pubsubtopic orders)");
  auto* name = line.object(resume);
  resume.get_option("KIND")->needs(name);
  line.space(resume);
  line.socket(resume);
}

}  // namespace

void declare_pause_commands(CommandLine& line) { resume(line); }

}  // namespace kedge
