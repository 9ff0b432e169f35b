#include <memory>

#include "daemon/cli/flags/command_line.h"
#include "daemon/cli/history.h"

namespace kedge {
namespace {

CLI::Option* data_dir(CommandLine& line, CLI::App& command) {
  return command.add_option("--data-dir", line.arguments.data_dir, "The daemon's data directory")->type_name("DIR");
}

CLI::Option* export_file(CommandLine& line, CLI::App& command) {
  return command.add_option("-f,--file", line.arguments.export_file, "Read the output of `kedge journal export`")
      ->type_name("FILE");
}

void history(CommandLine& line) {
  const auto flags = std::make_shared<HistoryFlags>();
  auto& history = line.command(
      "history", "Show what happened to an object or in a span of time, and why each write was made",
      [flags](const Arguments& arguments) { return run_history(arguments, *flags); },
      R"(  kedge history pubsubtopic orders
  kedge history bigqueryreservationreservation analytics -n data -o json
  kedge history --all --since 12h
  kedge history sqlinstance -n shop --since 22:00 --until 06:00
  kedge history --all --since 7d --html > week.html)");
  auto* name = line.object(history);
  history.add_flag("--all", flags->all, "Of all objects, deleted ones too")->excludes(name);
  history.add_option("--since", flags->since, "From this long ago (12h), or this time (22:00, 2030-01-31, RFC 3339)")
      ->type_name("WHEN");
  history.add_option("--until", flags->until, "Up to this long ago, or this time")->type_name("WHEN");
  line.space(history)->description("The namespace (default: `default` with a NAME, and all without)");
  line.output(history);
  history.add_flag("--html", flags->html, "Print a timeline as one self-contained page")->excludes("--output");
  line.socket(history);
  export_file(line, history);
  history.callback([&line, flags, name] {
    if (line.arguments.kind.empty() && !flags->all) throw CLI::RequiredError("KIND [NAME] or --all");
    // As from a variable that is not set; it must not widen to the whole kind.
    if (name->count() > 0 && line.arguments.name.empty()) throw CLI::RequiredError("NAME");
  });
}

void replay(CommandLine& line) {
  auto& replay =
      line.command("replay", "Fold the journal again; it only reads, beside a running daemon too", run_replay,
                   R"(  kedge replay --data-dir ./data --until 120
  kedge replay --data-dir ./data --until 2030-01-31T12:00:00Z -o json
  kedge replay --data-dir ./data --verify)");
  data_dir(line, replay)->excludes(export_file(line, replay));
  replay.callback([&line] {
    if (line.arguments.data_dir.empty() && line.arguments.export_file.empty())
      throw CLI::RequiredError("--data-dir or --file");
  });
  replay.add_option("--until", line.arguments.until, "Stop after this event or time")->type_name("SEQ|TIME");
  replay.add_flag("--verify", line.arguments.verify, "Make each decision again, and print the first that differs");
  line.output(replay);
}

void journal(CommandLine& line) {
  auto& group = line.group("journal", "Check or export the journal; both only read, beside a running daemon too");
  auto& verify = line.command("verify", "Check the hash chain over the events", run_journal_verify,
                              "  kedge journal verify --data-dir ./data", &group);
  line.output(verify);
  auto& exported = line.command("export", "Print the events as JSON Lines, free of secrets", run_journal_export,
                                R"(  kedge journal export --data-dir ./data > all.jsonl
  kedge journal export --data-dir ./data sqlinstance/shop/main sqluser/shop/app > report.jsonl)",
                                &group);
  exported.add_option("OBJECT", line.arguments.objects, "KIND NAME..., or KIND/[NS/]NAME...; all if none is named");
  line.space(exported);
  for (auto* each : {&verify, &exported}) data_dir(line, *each)->required();
}

}  // namespace

void declare_journal_commands(CommandLine& line) {
  history(line);
  replay(line);
  journal(line);
}

}  // namespace kedge
