#include "daemon/cli/flags/command_line.h"

#include "daemon/cli/kubeconfig.h"
#include "daemon/engine/version.h"
#include "daemon/shell/settings.h"

namespace kedge {
namespace {

// A flag goes before the environment. kubectl's own $KUBECONFIG most likely names a cluster, so it never counts.
void find_daemon(const CLI::App& command, Arguments& arguments) {
  const auto from_environment = [](const char* name, std::string& value) {
    if (const char* given = std::getenv(name)) value = given;
  };
  const bool can_be_remote = command.get_option_no_throw("--kubeconfig") != nullptr;
  if (can_be_remote && arguments.socket.empty() && arguments.kubeconfig.empty())
    from_environment("KEDGE_KUBECONFIG", arguments.kubeconfig);
  if (arguments.socket.empty()) from_environment("KEDGE_SOCKET", arguments.socket);
  if (arguments.kubeconfig.empty() || !arguments.space.empty() || arguments.all_namespaces) return;
  if (const auto config = read_kubeconfig(arguments.kubeconfig)) arguments.space = config->space;
}

}  // namespace

CommandLine::CommandLine() : app_("kedge keeps Google Cloud resources as their manifests describe them.", "kedge") {
  app_.set_version_flag("--version", "kedge " + this_version().version());
  app_.require_subcommand(1);
  app_.footer(R"(Examples:
  kedge serve --data-dir ./data --project my-project
  export KEDGE_SOCKET=./data/kedge.sock
  kedge plan -f manifests/
  kedge apply -f manifests/ --wait
  kedge history pubsubtopic orders

`kedge COMMAND --help` says more. Exit status: 0 success, 1 failure, 2 misuse.)");
}

int CommandLine::run(int count, char** words) {
  try {
    app_.parse(count, words);
  } catch (const CLI::RequiredError& error) {
    const auto strays = app_.remaining(true);
    return misuse(!commands_.contains(chosen()) && !strays.empty() ? CLI::ExtrasError(strays) : CLI::ParseError(error));
  } catch (const CLI::ParseError& error) {
    return misuse(error);
  }
  find_daemon(*chosen(), arguments);
  return commands_.at(chosen())(arguments);
}

const CLI::App* CommandLine::chosen() const {
  const auto* command = &app_;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  return command;
}

CLI::App& CommandLine::command(const char* name, const char* description, Run run, const std::string& examples,
                               CLI::App* group) {
  auto* command = (group ? group : &app_)->add_subcommand(name, description);
  command->footer("Examples:\n" + examples);
  commands_[command] = std::move(run);
  return *command;
}

CLI::App& CommandLine::group(const std::string& name, const char* description) {
  return *app_.add_subcommand(name, description)
              ->require_subcommand(1)
              ->footer("`kedge " + name + " COMMAND --help` says more.");
}

CLI::Option* CommandLine::setting(CLI::App& command, const char* flag, const std::string& name, const char* type,
                                  const char* description) {
  const auto keep = [this, name](const std::string& value) { arguments.settings[name] = value; };
  return command.add_option_function<std::string>(flag, keep, description)
      ->type_name(type)
      ->check([name](const std::string& value) { return check_setting(name, value); });
}

CLI::Option* CommandLine::kinds_dir(CLI::App& command) {
  return setting(command, "--kinds-dir", "kindsDir", "DIR", "A folder of kind files of your own");
}

std::vector<CLI::Option*> CommandLine::cloud(CLI::App& command) {
  return {command.add_option("--config", arguments.config, "Settings in YAML; flags override them")->type_name("FILE"),
          setting(command, "--project", "project", "ID", "The project of objects that name none"),
          setting(command, "--endpoint", "endpoint", "URL", "Send every call here in place of Google"),
          setting(command, "--credentials", "credentials", "FILE", "A Google credentials file"),
          setting(command, "--rate-limit", "rateLimit", "on|off", "Keep within Google's default quotas (default on)"),
          setting(command, "--resync", "resync", "DURATION", "How often to look for drift; 0 for never (default 10m)"),
          kinds_dir(command)};
}

void CommandLine::socket(CLI::App& command, const char* description) {
  auto* socket = command.add_option("--socket", arguments.socket, description)->type_name("PATH");
  if (command.get_name() == "serve") return;  // It is nobody's client.
  command.add_option("--kubeconfig", arguments.kubeconfig, "Reach the daemon over TLS (default $KEDGE_KUBECONFIG)")
      ->type_name("FILE")
      ->check([](const std::string& word) { return word.empty() ? "it is empty" : ""; })
      ->excludes(socket);
}

CLI::Option* CommandLine::files(CLI::App& command) {
  return command.add_option("-f,--filename", arguments.files, "Files, folders, or - for standard input")
      ->type_name("PATH");
}

CLI::Option* CommandLine::space(CLI::App& command) {
  return command.add_option("-n,--namespace", arguments.space, "The namespace, where none is named (default: default)")
      ->type_name("NS");
}

void CommandLine::output(CLI::App& command, const std::vector<std::string>& formats) {
  command.add_option("-o,--output", arguments.output, "The output's format")->check(CLI::IsMember(formats));
}

CLI::Option* CommandLine::object(CLI::App& command) {
  command.add_option("KIND", arguments.kind, "A kind in any case, or its plural");
  return command.add_option("NAME", arguments.name, "The object's name");
}

}  // namespace kedge
