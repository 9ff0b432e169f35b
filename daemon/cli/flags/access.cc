#include "daemon/cli/access.h"

#include "daemon/cli/doctor.h"
#include "daemon/cli/flags/command_line.h"
#include "daemon/shell/settings.h"

namespace kedge {
namespace {

using Flags = std::shared_ptr<AccessArguments>;

// An empty word, as from a variable that is not set, must not widen a credential.
std::string is_given(const std::string& word) { return word.empty() ? "it is empty" : ""; }

void socket_only(CommandLine& line, CLI::App& command) {
  line.socket(command);
  command.remove_option(command.get_option("--kubeconfig"));
}

void kubeconfig(CommandLine& line, const Flags& flags) {
  auto& command = line.command(
      "kubeconfig", "Issue a credential for the daemon's TLS port, and print it as a kubeconfig",
      [flags](const Arguments& arguments) { return run_kubeconfig(arguments, *flags); },
      R"(  (umask 077; kedge kubeconfig --user ann > ann.yaml)
  kedge kubeconfig --user ci --namespace shop --for 90d --server https://kedge.example.com:6443)");
  command.add_option("--user", flags->user, "The name that the journal gives its holder (default: yours)")
      ->type_name("NAME")
      ->check(is_given);
  command.add_flag("--read-only", flags->read_only, "It can change nothing, and see no Secret");
  command.add_option("-n,--namespace", flags->space, "It can see and change only this namespace")
      ->type_name("NS")
      ->check(is_given);
  const auto keep = [flags](const std::string& text) { flags->for_ms = parse_duration_ms(text).value_or(0); };
  command.add_option_function<std::string>("--for", keep, "How long it lasts (default 30d)")
      ->type_name("DURATION")
      ->check([](const std::string& text) {
        return parse_duration_ms(text).value_or(0) > 0 ? "" : "give a duration above 0, such as 12h or 90d";
      });
  command.add_option("--server", flags->server, "Where its holder reaches the daemon (default: from --listen)")
      ->type_name("URL")
      ->check(is_given);
  socket_only(line, command);
}

void access(CommandLine& line, const Flags& flags) {
  auto& group = line.group("access", "List and revoke the credentials that `kedge kubeconfig` has issued");
  auto& list = line.command("list", "List the credentials", run_access_list, "  kedge access list -o json", &group);
  line.output(list);
  socket_only(line, list);

  auto& revoke = line.command(
      "revoke", "End a credential, or all of a user's, at once",
      [flags](const Arguments& arguments) { return run_access_revoke(arguments, *flags); },
      "  kedge access revoke 3f9c01d27ab4\n  kedge access revoke --user ann", &group);
  auto* id = revoke.add_option("ID", flags->id, "The credential's id");
  revoke.add_option("--user", flags->user, "All the credentials of this user")->type_name("NAME")->excludes(id);
  socket_only(line, revoke);
}

void doctor(CommandLine& line) {
  auto& command =
      line.command("doctor", "Check the config, credentials, reach, clock, disk and IAM permissions", run_doctor,
                   R"(  kedge doctor                                     # asks the running daemon
  kedge doctor --config /etc/kedge/config.yaml --data-dir /var/lib/kedge    # needs none)");
  command
      .add_option("--data-dir", line.arguments.data_dir, "Check here, with no daemon, what `kedge serve` would meet")
      ->type_name("DIR");
  line.cloud(command);
  line.output(command);
  line.socket(command);
}

}  // namespace

void declare_access_commands(CommandLine& line) {
  const auto flags = std::make_shared<AccessArguments>();
  kubeconfig(line, flags);
  access(line, flags);
  doctor(line);
}

}  // namespace kedge
