#include "daemon/cli/flags/command_line.h"
#include "daemon/cli/moving.h"
#include "daemon/shell/settings.h"

namespace kedge {
namespace {

void waiting(CommandLine& line, CLI::App& command, const char* description) {
  command.add_flag("--wait", line.arguments.wait, description);
  const auto keep = [&line](const std::string& text) { line.arguments.timeout_ms = *parse_duration_ms(text); };
  command.add_option_function<std::string>("--timeout", keep, "How long to wait (default 30m)")
      ->type_name("DURATION")
      ->check([](const std::string& text) { return check_setting("resync", text); });
}

void rebase(CommandLine& line, CLI::App& command) {
  command.add_flag("--rebase", line.arguments.rebase,
                   "Let go of fields that the manifests no longer name, clearing none");
  command
      .add_option("--replaces", line.arguments.replaces,
                  "An object that is being renamed: it goes, and a new one takes over its resource")
      ->type_name("KIND/[NS/]NAME");
}

void skipping(CommandLine& line, CLI::App& command) {
  command.add_flag("--skip-unsupported", line.arguments.skip_unsupported,
                   "Leave out, and list, what kedge cannot keep");
}

void validate(CommandLine& line) {
  auto& validate = line.command("validate", "Check manifests, with no daemon and no network", run_validate,
                                R"(  kedge validate -f manifests/
  kustomize build . | kedge validate -f -)");
  line.files(validate)->required();
  line.space(validate);
  skipping(line, validate);
  line.kinds_dir(validate);
}

void plan(CommandLine& line) {
  auto& plan =
      line.command("plan", "Show what an apply would do; it only reads", run_plan, R"(  kedge plan -f manifests/
  kedge plan -f manifests/ --direct --base main/manifests/ --project my-project --exit-code
  kedge plan    # all stored objects, or with -n those of a namespace)");
  auto* files = line.files(plan);
  line.space(plan);
  line.output(plan);
  rebase(line, plan);
  skipping(line, plan);
  plan.add_flag("--exit-code", line.arguments.exit_code, "Exit 3 if there are changes");
  line.socket(plan);
  auto* direct = plan.add_flag("--direct", line.arguments.direct, "Read the cloud from here, with no daemon");
  direct->excludes("--replaces")->needs(files);
  for (const auto* flag : {"--rebase", "--replaces", "--skip-unsupported"}) plan.get_option(flag)->needs(files);
  plan.add_option("--base", line.arguments.base, "The manifests that were last applied")
      ->type_name("PATH")
      ->needs(direct);
  plan.add_option("--context", line.arguments.context, "Manifests that are only referred to")
      ->type_name("PATH")
      ->needs(direct);
  for (auto* option : line.cloud(plan)) option->needs(direct);
}

void apply(CommandLine& line) {
  auto& apply = line.command("apply", "Store manifests, all or none, for the daemon to keep true", run_apply,
                             R"(  kedge apply -f topic.yaml
  kedge apply -f manifests/ --wait --timeout 10m)");
  line.files(apply)->required();
  line.space(apply);
  waiting(line, apply, "Wait until all are ready, or one fails for good");
  rebase(line, apply);
  skipping(line, apply);
  line.socket(apply);
}

void get(CommandLine& line) {
  auto& get = line.command("get", "Show objects and their status", run_get, R"(  kedge get -A
  kedge get pubsubtopics -l team=data -o wide
  kedge get pubsubtopic orders -o yaml)");
  auto* name = line.object(get);
  get.add_flag("-A,--all-namespaces", line.arguments.all_namespaces, "Look in every namespace")
      ->excludes(line.space(get))
      ->excludes(name);
  get.add_option("-l,--selector", line.arguments.selector, "Labels to match, such as team=data,env!=dev")
      ->excludes(name);
  line.output(get, {"wide", "json", "yaml"});
  line.socket(get);
}

void remove(CommandLine& line) {
  auto& remove = line.command("delete", "Delete objects, and the resources that they keep", run_delete,
                              R"(  kedge delete -f manifests/ --wait
  kedge delete pubsubtopic orders --abandon   # the topic stays)");
  line.object(remove);
  line.files(remove)->excludes("KIND");
  line.space(remove);
  waiting(line, remove, "Wait until all are gone, or one fails for good");
  remove.add_flag("--abandon", line.arguments.abandon, "Leave the resources in the cloud");
  remove.add_flag("-y,--yes", line.arguments.yes, "Do not ask about resources that hold data or are purchases");
  line.socket(remove);
  remove.callback([&line] {
    if (line.arguments.files.empty() && line.arguments.name.empty())
      throw CLI::RequiredError("-f PATH, or KIND and NAME,");
  });
}

void drift(CommandLine& line) {
  auto& drift = line.command("drift", "Read the cloud, and show what enforcing would change and since when", run_drift,
                             R"(  kedge drift --exit-code    # in every namespace
  kedge drift sqlinstance orders -n shop -o json)");
  auto* name = line.object(drift);
  drift.add_flag("-A,--all-namespaces", line.arguments.all_namespaces, "Look in every namespace (the default)")
      ->excludes(line.space(drift)->description("Look only in this namespace"))
      ->excludes(name);
  line.output(drift);
  drift.add_flag("--exit-code", line.arguments.exit_code, "Exit 3 if there is drift");
  line.socket(drift);
}

void sync(CommandLine& line) {
  auto& sync = line.command("sync", "Reconcile now, without waiting for the next resync", run_sync,
                            R"(  kedge sync    # everything
  kedge sync pubsubtopic orders -n shop --wait)");
  line.object(sync);
  line.space(sync)->description("Only in this namespace");
  waiting(line, sync, "Wait until all are ready, or one fails for good");
  line.socket(sync);
}

void export_project(CommandLine& line) {
  const auto own = std::make_shared<ExportArguments>();
  const auto run = [own](const Arguments& arguments) { return run_export(arguments, *own); };
  auto& command = line.command("export", "Write manifests for what a project has; it only reads, with no daemon", run,
                               R"(  kedge export --project my-project > estate.yaml
  kedge export --project my-project sqlinstances sqldatabases -n shop)");
  command.add_option("KIND", own->kinds, "Only these kinds, in any case or as plurals");
  command.add_option("--location", own->locations, "Where to look for BigQuery reservations (default US and EU)")
      ->type_name("LOCATION")
      ->allow_extra_args(false)
      ->delimiter(',');
  line.space(command)->description("The namespace to put into the manifests");
  line.output(command);
  line.cloud(command);
  command.get_option("--project")->description("The project to read");
  command.remove_option(command.get_option("--resync"));
}

void kinds(CommandLine& line) {
  auto& kinds = line.command("kinds", "List the kinds that kedge can keep", run_kinds, "  kedge kinds -o json");
  line.output(kinds);
  line.kinds_dir(kinds);
  line.socket(kinds, "A daemon to ask, for the kinds of your own that it has");
}

void connection(CommandLine& line) {
  auto& connection = line.command("connection", "Print a connection secret, which writeConnectionSecretToRef names",
                                  run_connection, R"(  kedge connection orders-db -n shop
  kedge connection orders-db password -n shop)");
  connection.add_option("NAME", line.arguments.name, "The connection secret's name")->required();
  connection.add_option("KEY", line.arguments.key, "Print only this value");
  line.space(connection);
  line.output(connection);
  line.socket(connection);
}

}  // namespace

void declare_object_commands(CommandLine& line) {
  validate(line);
  plan(line);
  apply(line);
  get(line);
  remove(line);
  drift(line);
  sync(line);
  export_project(line);
  kinds(line);
  connection(line);
}

}  // namespace kedge
