#include "daemon/cli/flags/command_line.h"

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

void validate(CommandLine& line) {
  auto& validate = line.command("validate", "Check manifests, with no daemon and no network", run_validate,
                                R"(  kedge validate -f manifests/
  kustomize build . | kedge validate -f -)");
  line.files(validate)->required();
  line.space(validate);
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
  plan.add_flag("--exit-code", line.arguments.exit_code, "Exit 3 if there are changes");
  line.socket(plan);
  auto* direct = plan.add_flag("--direct", line.arguments.direct, "Read the cloud from here, with no daemon");
  direct->excludes("--replaces")->needs(files);
  for (const auto* flag : {"--rebase", "--replaces"}) plan.get_option(flag)->needs(files);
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
  kinds(line);
  connection(line);
}

}  // namespace kedge
