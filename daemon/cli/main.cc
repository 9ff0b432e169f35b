#include <cstdio>

#include "daemon/cli/flags/command_line.h"
#include "daemon/cli/output.h"

int main(int count, char** words) {
  try {
    kedge::CommandLine line;
    declare_serve_command(line);
    declare_object_commands(line);
    declare_journal_commands(line);
    declare_pause_commands(line);
    declare_folder_commands(line);
    declare_access_commands(line);
    declare_backup_commands(line);
    declare_schema_commands(line);
    declare_manual_commands(line);
    const int status = line.run(count, words);
    return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? status
                                                                : kedge::fail("cannot write to standard output");
  } catch (const std::exception& error) {
    return kedge::fail(error.what());
  }
}
