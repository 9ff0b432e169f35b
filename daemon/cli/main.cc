#include <CLI/CLI.hpp>
#include <cstdio>

#include "daemon/cli/commands.h"
#include "daemon/cli/output.h"
#include "daemon/engine/engine.h"

namespace kedge {
namespace {

// Declares the commands and their flags.
class CommandLine {
 public:
  CommandLine() : app_("kedge keeps Google Cloud resources as their manifests describe them.", "kedge") {
    app_.set_version_flag("--version", "kedge " + this_version().version());
    app_.require_subcommand(1);
    app_.footer(R"(Examples:
  kedge serve --data-dir ./data --project my-project
  export KEDGE_SOCKET=./data/kedge.sock
  kedge plan -f manifests/
  kedge apply -f manifests/ --wait
  kedge history pubsubtopic orders

`kedge COMMAND --help` says more. Exit status: 0 success, 1 failure, 2 misuse.)");
    serve();
    validate();
    plan();
    apply();
    get();
    remove();
    history();
    replay();
    kinds();
    resume();
    connection();
    schema();
  }

  int run(int count, char** words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::RequiredError& error) {
      const auto strays = app_.remaining(true);
      return misuse(!commands_.contains(chosen()) && !strays.empty() ? CLI::ExtrasError(strays)
                                                                     : CLI::ParseError(error));
    } catch (const CLI::ParseError& error) {
      return misuse(error);
    }
    if (const char* socket = std::getenv("KEDGE_SOCKET"); socket && arguments_.socket.empty())
      arguments_.socket = socket;
    return commands_.at(chosen())(arguments_);
  }

 private:
  int misuse(const CLI::ParseError& error) const { return app_.exit(error) == 0 ? kSuccess : kMisuse; }

  const CLI::App* chosen() const {
    const auto* command = &app_;
    while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
    return command;
  }

  CLI::App& command(const char* name, const char* description, int (*run)(const Arguments&),
                    const std::string& examples, CLI::App* group = nullptr) {
    auto* command = (group ? group : &app_)->add_subcommand(name, description);
    command->footer("Examples:\n" + examples);
    commands_[command] = run;
    return *command;
  }

  CLI::Option* setting(CLI::App& command, const char* flag, const std::string& name, const char* type,
                       const char* description) {
    const auto keep = [this, name](const std::string& value) { arguments_.settings[name] = value; };
    return command.add_option_function<std::string>(flag, keep, description)
        ->type_name(type)
        ->check([name](const std::string& value) { return check_setting(name, value); });
  }

  CLI::Option* kinds_dir(CLI::App& command) {
    return setting(command, "--kinds-dir", "kindsDir", "DIR", "A folder of kind files of your own");
  }

  std::vector<CLI::Option*> cloud(CLI::App& command) {
    return {
        command.add_option("--config", arguments_.config, "Settings in YAML; flags override them")->type_name("FILE"),
        setting(command, "--project", "project", "ID", "The project of objects that name none"),
        setting(command, "--endpoint", "endpoint", "URL", "Send every call here in place of Google"),
        setting(command, "--credentials", "credentials", "FILE", "A Google credentials file"),
        setting(command, "--rate-limit", "rateLimit", "on|off", "Keep within Google's default quotas (default on)"),
        setting(command, "--resync", "resync", "DURATION", "How often to look for drift; 0 for never (default 10m)"),
        kinds_dir(command)};
  }

  void socket(CLI::App& command,
              const char* description = "The daemon's socket (default $KEDGE_SOCKET, else /run/kedge/kedge.sock)") {
    command.add_option("--socket", arguments_.socket, description)->type_name("PATH");
  }

  CLI::Option* files(CLI::App& command) {
    return command.add_option("-f,--filename", arguments_.files, "Files, folders, or - for standard input")
        ->type_name("PATH");
  }

  CLI::Option* space(CLI::App& command) {
    return command
        .add_option("-n,--namespace", arguments_.space, "The namespace, where none is named (default: default)")
        ->type_name("NS");
  }

  void output(CLI::App& command, const std::vector<std::string>& formats = {"json", "yaml"}) {
    command.add_option("-o,--output", arguments_.output, "The output's format")->check(CLI::IsMember(formats));
  }

  // Gives NAME.
  CLI::Option* object(CLI::App& command) {
    command.add_option("KIND", arguments_.kind, "A kind in any case, or its plural");
    return command.add_option("NAME", arguments_.name, "The object's name");
  }

  void waiting(CLI::App& command, const char* description) {
    command.add_flag("--wait", arguments_.wait, description);
    const auto keep = [this](const std::string& text) { arguments_.timeout_ms = *parse_duration_ms(text); };
    command.add_option_function<std::string>("--timeout", keep, "How long to wait (default 30m)")
        ->type_name("DURATION")
        ->check([](const std::string& text) { return check_setting("resync", text); });
  }

  void rebase(CLI::App& command) {
    command.add_flag("--rebase", arguments_.rebase,
                     "Let go of fields that the manifests no longer name, clearing none");
    command
        .add_option("--replaces", arguments_.replaces,
                    "An object that is being renamed: it goes, and a new one takes over its resource")
        ->type_name("KIND/[NS/]NAME");
  }

  void serve() {
    auto& serve = command("serve", "Run the daemon", run_serve, R"(  kedge serve --data-dir ./data --project my-project
  kedge serve --data-dir ./data --project demo --endpoint http://127.0.0.1:8085   # on kedge-sandbox)");
    serve.add_option("--data-dir", arguments_.data_dir, "Where the journal is kept")->required()->type_name("DIR");
    socket(serve, "Where to listen (default $KEDGE_SOCKET, else DIR/kedge.sock)");
    setting(serve, "--metrics-listen", "metricsListen", "HOST:PORT",
            "For /metrics, /healthz and /readyz, or off (default 127.0.0.1:9464)");
    cloud(serve);
  }

  void validate() {
    auto& validate = command("validate", "Check manifests, with no daemon and no network", run_validate,
                             R"(  kedge validate -f manifests/
  kustomize build . | kedge validate -f -)");
    files(validate)->required();
    space(validate);
    kinds_dir(validate);
  }

  void plan() {
    auto& plan = command("plan", "Show what an apply would do; it only reads", run_plan, R"(  kedge plan -f manifests/
  kedge plan -f manifests/ --direct --base main/manifests/ --project my-project --exit-code)");
    files(plan)->required();
    space(plan);
    output(plan);
    rebase(plan);
    plan.add_flag("--exit-code", arguments_.exit_code, "Exit 3 if there are changes");
    socket(plan);
    auto* direct = plan.add_flag("--direct", arguments_.direct, "Read the cloud from here, with no daemon");
    direct->excludes("--replaces");
    plan.add_option("--base", arguments_.base, "The manifests that were last applied")
        ->type_name("PATH")
        ->needs(direct);
    plan.add_option("--context", arguments_.context, "Manifests that are only referred to")
        ->type_name("PATH")
        ->needs(direct);
    for (auto* option : cloud(plan)) option->needs(direct);
  }

  void apply() {
    auto& apply = command("apply", "Store manifests, all or none, for the daemon to keep true", run_apply,
                          R"(  kedge apply -f topic.yaml
  kedge apply -f manifests/ --wait --timeout 10m)");
    files(apply)->required();
    space(apply);
    waiting(apply, "Wait until all are ready, or one fails for good");
    rebase(apply);
    socket(apply);
  }

  void get() {
    auto& get = command("get", "Show objects and their status", run_get, R"(  kedge get -A
  kedge get pubsubtopics -l team=data -o wide
  kedge get pubsubtopic orders -o yaml)");
    auto* name = object(get);
    get.add_flag("-A,--all-namespaces", arguments_.all_namespaces, "Look in every namespace")
        ->excludes(space(get))
        ->excludes(name);
    get.add_option("-l,--selector", arguments_.selector, "Labels to match, such as team=data,env!=dev")->excludes(name);
    output(get, {"wide", "json", "yaml"});
    socket(get);
  }

  void remove() {
    auto& remove = command("delete", "Delete objects, and the resources that they keep", run_delete,
                           R"(  kedge delete -f manifests/ --wait
  kedge delete pubsubtopic orders --abandon   # the topic stays)");
    object(remove);
    files(remove)->excludes("KIND");
    space(remove);
    waiting(remove, "Wait until all are gone, or one fails for good");
    remove.add_flag("--abandon", arguments_.abandon, "Leave the resources in the cloud");
    remove.add_flag("-y,--yes", arguments_.yes, "Do not ask about resources that hold data or are purchases");
    socket(remove);
    remove.callback([this] {
      if (arguments_.files.empty() && arguments_.name.empty()) throw CLI::RequiredError("-f PATH, or KIND and NAME,");
    });
  }

  void history() {
    auto& history = command("history", "Show what happened to an object, and why each write was made", run_history,
                            R"(  kedge history pubsubtopic orders
  kedge history bigqueryreservationreservation analytics -n data -o json)");
    object(history)->required();
    space(history);
    output(history);
    socket(history);
  }

  void replay() {
    auto& replay = command("replay", "Fold the journal again; it only reads, beside a running daemon too", run_replay,
                           R"(  kedge replay --data-dir ./data --until 120
  kedge replay --data-dir ./data --until 2030-01-31T12:00:00Z -o json
  kedge replay --data-dir ./data --verify)");
    replay.add_option("--data-dir", arguments_.data_dir, "The daemon's data directory")->required()->type_name("DIR");
    replay.add_option("--until", arguments_.until, "Stop after this event or time")->type_name("SEQ|TIME");
    replay.add_flag("--verify", arguments_.verify, "Make each decision again, and print the first that differs");
    output(replay);
  }

  void kinds() {
    auto& kinds = command("kinds", "List the kinds that kedge can keep", run_kinds, "  kedge kinds -o json");
    output(kinds);
    kinds_dir(kinds);
    socket(kinds, "A daemon to ask, for the kinds of your own that it has");
  }

  void resume() {
    auto& resume = command("resume", "Allow the writes that an upgrade of kedge or of a kind has held", run_resume,
                           R"(  kedge resume                      # all of them
  kedge resume pubsubtopic orders)");
    auto* name = object(resume);
    resume.get_option("KIND")->needs(name);
    space(resume);
    socket(resume);
  }

  void connection() {
    auto& connection = command("connection", "Print a connection secret, which writeConnectionSecretToRef names",
                               run_connection, R"(  kedge connection orders-db -n shop
  kedge connection orders-db password -n shop)");
    connection.add_option("NAME", arguments_.name, "The connection secret's name")->required();
    connection.add_option("KEY", arguments_.key, "Print only this value");
    space(connection);
    output(connection);
    socket(connection);
  }

  void schema() {
    auto& group = *app_.add_subcommand("schema", "Make CRDs, JSON Schema and kind files, and check their changes");
    group.require_subcommand(1)->footer("`kedge schema COMMAND --help` says more.");
    schema_out_of_kinds(group);
    schema_into_crds(group);
    schema_import(group);
    schema_changes(group);
  }

  void out(CLI::App& command, const char* type, const char* description) {
    command.add_option("--out", arguments_.schema.out, description)->type_name(type);
  }

  void schema_out_of_kinds(CLI::App& group) {
    auto& crd = command("crd", "Print the CRDs of kinds", run_schema_crd, "  kedge schema crd PubSubTopic", &group);
    auto& json = command("json", "Print JSON Schema, for editors and kubeconform", run_schema_json,
                         R"(  kedge schema json > kedge.schema.json
  kedge schema json --out schemas/)",
                         &group);
    auto& reference = command("reference", "Print the reference pages of kinds, in Markdown", run_schema_reference,
                              "  kedge schema reference --out docs/reference", &group);
    for (auto* each : {&crd, &json, &reference}) {
      each->add_option("KIND", arguments_.schema.kinds, "All, if none is named");
      out(*each, "DIR", "Write files into this folder, in place of printing");
      kinds_dir(*each);
    }
    output(crd);
    auto& explain = command("explain", "Show a field's type, its behaviour, and the API field behind it",
                            run_schema_explain, "  kedge schema explain sqlinstance.spec.settings.diskSize", &group);
    explain.add_option("FIELD", arguments_.schema.path, "KIND, or KIND.path")->required();
    output(explain);
    kinds_dir(explain);
  }

  void schema_into_crds(CLI::App& group) {
    auto& flags = arguments_.schema;
    auto& terraform = command("from-terraform", "Print CRDs for a Terraform provider's resources",
                              run_schema_from_terraform, R"(  terraform providers schema -json > google.json
  kedge schema from-terraform --schema google.json --mapping pubsub.yaml PubSubTopic)",
                              &group);
    terraform.add_option("--schema", flags.terraform, "The output of `terraform providers schema -json`")
        ->required()
        ->type_name("FILE");
    mapping(terraform)->required();
    terraform.add_option("KIND", flags.kinds, "All, if none is named");
    kinds_dir(terraform);

    auto& proto = command("from-proto", "Print the CRD for a protobuf message", run_schema_from_proto,
                          R"(  protoc --include_imports --include_source_info -o team.binpb team.proto
  kedge schema from-proto --descriptors team.binpb --message example.v1.Team)",
                          &group);
    descriptors(proto)->required();
    proto.add_option("--message", flags.message, "The message's full name")->required()->type_name("NAME");
    for (auto* each : {&terraform, &proto}) output(*each);
  }

  CLI::Option* mapping(CLI::App& command) {
    return command.add_option("--mapping", arguments_.schema.mappings, "A ServiceMapping, or a folder of them")
        ->type_name("FILE")
        ->allow_extra_args(false);
  }

  CLI::Option* descriptors(CLI::App& command) {
    return command.add_option("--descriptors", arguments_.schema.descriptors, "A descriptor set, as protoc writes it")
        ->type_name("FILE");
  }

  CLI::Option* crds(CLI::App& command, const char* description) {
    return command.add_option("--crd", arguments_.schema.crds, description)->type_name("FILE");
  }

  void schema_import(CLI::App& group) {
    auto& flags = arguments_.schema;
    auto& import =
        command("import", "Make a kind file from Google's description of an API", run_schema_import,
                "  kedge schema import --discovery logging.v2.json --resource projects.metrics --out kinds/", &group);
    import.add_option("--discovery", flags.discovery, "The API's Discovery document")->required()->type_name("FILE");
    import.add_option("--resource", flags.resource, "Such as projects.topics")->required()->type_name("PATH");
    descriptors(import);
    crds(import, "The CRD whose manifests the kind is to take");
    mapping(import);
    import.add_option("--kind", flags.kind, "The kind's name, where no CRD gives it")->type_name("KIND");
    out(import, "PATH", "Write to this file or folder, and keep what a person has corrected there");
  }

  void schema_changes(CLI::App& group) {
    auto& flags = arguments_.schema;
    auto& diff = command("diff", "Sort a schema's changes into safe and breaking; exit 1 on breaking", run_schema_diff,
                         "  kedge schema diff released/ new/", &group);
    diff.add_option("OLD", flags.before, "CRDs or kind files: a file or a folder")->required();
    diff.add_option("NEW", flags.after, "The same, or - for standard input")->required();

    auto& check = command("check", "List the objects that a schema would refuse", run_schema_check,
                          R"(  kubectl get pubsubtopics -A -o json | kedge schema check --crd new.yaml -f -
  kedge schema check --crd new.yaml --data-dir /var/lib/kedge)",
                          &group);
    crds(check, "The new CRDs: a file or a folder")->required();
    auto& objects = *check.add_option_group("objects")->require_option(1);
    files(objects);
    objects.add_option("--data-dir", arguments_.data_dir, "A daemon's data directory")->type_name("DIR");
    check.add_flag("--last-applied", flags.last_applied, "Check kubectl's last-applied annotation of each object");
    for (auto* each : {&diff, &check}) output(*each);
  }

  CLI::App app_;
  Arguments arguments_;
  std::map<const CLI::App*, int (*)(const Arguments&)> commands_;
};

}  // namespace
}  // namespace kedge

int main(int count, char** words) {
  try {
    const int status = kedge::CommandLine().run(count, words);
    return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? status
                                                                : kedge::fail("cannot write to standard output");
  } catch (const std::exception& error) {
    return kedge::fail(error.what());
  }
}
