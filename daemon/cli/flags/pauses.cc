#include "daemon/cli/flags/command_line.h"
#include "daemon/shell/settings.h"

namespace kedge {
namespace {

// An empty word, as from a variable that is not set, must not widen the scope to everything.
void scope(CommandLine& line, CLI::App& command) {
  const auto is_given = [](const std::string& word) { return word.empty() ? "it is empty" : ""; };
  auto* name = line.object(command)->check(is_given);
  command.get_option("KIND")->needs(name);
  line.space(command)->description("The object's namespace or, with no object, all of this namespace")->check(is_given);
  line.socket(command);
}

void pause(CommandLine& line) {
  auto& pause = line.command("pause", "Send no more writes for an object, a namespace or everything", run_pause,
                             R"(  kedge pause sqlinstance orders -n shop --for 2h --reason "failover by hand"
  kedge pause -n shop
  kedge pause                       # everything)");
  scope(line, pause);
  const auto keep = [&line](const std::string& text) { line.arguments.pause_ms = *parse_duration_ms(text); };
  pause.add_option_function<std::string>("--for", keep, "End the pause after this long (default: when it is resumed)")
      ->type_name("DURATION")
      ->check([](const std::string& text) {
        return parse_duration_ms(text).value_or(0) > 0 ? "" : "give a duration above 0, such as 30m, 2h or 1h30m";
      });
  pause.add_option("--reason", line.arguments.reason, "Why, for whoever meets the pause")->type_name("TEXT");
}

void resume(CommandLine& line) {
  scope(line, line.command("resume", "End a pause, and allow the writes that an upgrade has held", run_resume,
                           R"(  kedge resume pubsubtopic orders
  kedge resume -n shop
  kedge resume                      # the pause of everything, and all held writes)"));
}

void pauses(CommandLine& line) {
  auto& pauses = line.command("pauses", "List the pauses in force", run_pauses, "  kedge pauses -o json");
  line.output(pauses);
  line.socket(pauses);
}

}  // namespace

void declare_pause_commands(CommandLine& line) {
  pause(line);
  resume(line);
  pauses(line);
}

}  // namespace kedge
