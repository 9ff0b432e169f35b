#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "daemon/cli/commands.h"

namespace kedge {

// The commands, and the flags that several of them share.
class CommandLine {
 public:
  using Run = std::function<int(const Arguments&)>;

  CommandLine();

  // Parses the words, and runs the command that they name. Returns the exit status.
  int run(int count, char** words);

  CLI::App& command(const char* name, const char* description, Run run, const std::string& examples,
                    CLI::App* group = nullptr);
  // A command that has commands of its own.
  CLI::App& group(const std::string& name, const char* description);

  // A flag for what the config file calls `name`.
  CLI::Option* setting(CLI::App& command, const char* flag, const std::string& name, const char* type,
                       const char* description);
  CLI::Option* kinds_dir(CLI::App& command);
  std::vector<CLI::Option*> cloud(CLI::App& command);
  void socket(CLI::App& command,
              const char* description = "The daemon's socket (default $KEDGE_SOCKET, else /run/kedge/kedge.sock)");
  CLI::Option* files(CLI::App& command);
  CLI::Option* space(CLI::App& command);
  void output(CLI::App& command, const std::vector<std::string>& formats = {"json", "yaml"});
  // KIND and NAME. Gives NAME.
  CLI::Option* object(CLI::App& command);

  Arguments arguments;

 private:
  int misuse(const CLI::ParseError& error) const { return app_.exit(error) == 0 ? kSuccess : kMisuse; }
  const CLI::App* chosen() const;

  CLI::App app_;
  std::map<const CLI::App*, Run> commands_;
};

void declare_serve_command(CommandLine& line);
void declare_object_commands(CommandLine& line);
void declare_pause_commands(CommandLine& line);
void declare_folder_commands(CommandLine& line);
void declare_manual_commands(CommandLine& line);
void declare_access_commands(CommandLine& line);
void declare_backup_commands(CommandLine& line);
void declare_journal_commands(CommandLine& line);
void declare_schema_commands(CommandLine& line);

}  // namespace kedge
