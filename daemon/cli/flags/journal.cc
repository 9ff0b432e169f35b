#include "daemon/cli/flags/command_line.h"

namespace kedge {
namespace {

void history(CommandLine& line) {
  auto& history = line.command("history", "Show what happened to an object, and why each write was made", run_history,
                               R"(  kedge history pubsubtopic orders
  kedge history bigqueryreservationreservation analytics -n data -o json)");
  line.object(history)->required();
  line.space(history);
  line.output(history);
  line.socket(history);
}

void replay(CommandLine& line) {
  auto& replay =
      line.command("replay", "Fold the journal again; it only reads, beside a running daemon too", run_replay,
                   R"(  kedge replay --data-dir ./data --until 120
  kedge replay --data-dir ./data --until 2030-01-31T12:00:00Z -o json
  kedge replay --data-dir ./data --verify)");
  replay.add_option("--data-dir", line.arguments.data_dir, "The daemon's data directory")->required()->type_name("DIR");
  replay.add_option("--until", line.arguments.until, "Stop after this event or time")->type_name("SEQ|TIME");
  replay.add_flag("--verify", line.arguments.verify, "Make each decision again, and print the first that differs");
  line.output(replay);
}

}  // namespace

void declare_journal_commands(CommandLine& line) {
  history(line);
  replay(line);
}

}  // namespace kedge
