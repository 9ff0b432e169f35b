#include "daemon/cli/flags/command_line.h"

namespace kedge {
namespace {

void out(CommandLine& line, CLI::App& command, const char* type, const char* description) {
  command.add_option("--out", line.arguments.schema.out, description)->type_name(type);
}

CLI::Option* mapping(CommandLine& line, CLI::App& command) {
  return command.add_option("--mapping", line.arguments.schema.mappings, "A ServiceMapping, or a folder of them")
      ->type_name("FILE")
      ->allow_extra_args(false);
}

CLI::Option* descriptors(CommandLine& line, CLI::App& command) {
  return command
      .add_option("--descriptors", line.arguments.schema.descriptors, "A descriptor set, as protoc writes it")
      ->type_name("FILE");
}

CLI::Option* crds(CommandLine& line, CLI::App& command, const char* description) {
  return command.add_option("--crd", line.arguments.schema.crds, description)->type_name("FILE");
}

void schema_out_of_kinds(CommandLine& line, CLI::App& group) {
  auto& crd = line.command("crd", "Print the CRDs of kinds", run_schema_crd, "  kedge schema crd PubSubTopic", &group);
  auto& json = line.command("json", "Print JSON Schema, for editors and kubeconform", run_schema_json,
                            R"(  kedge schema json > kedge.schema.json
  kedge schema json --out schemas/)",
                            &group);
  auto& reference = line.command("reference", "Print the reference pages of kinds, in Markdown", run_schema_reference,
                                 "  kedge schema reference --out docs/reference", &group);
  for (auto* each : {&crd, &json, &reference}) {
    each->add_option("KIND", line.arguments.schema.kinds, "All, if none is named");
    out(line, *each, "DIR", "Write files into this folder, in place of printing");
    line.kinds_dir(*each);
  }
  line.output(crd);
  auto& explain = line.command("explain", "Show a field's type, its behaviour, and the API field behind it",
                               run_schema_explain, "  kedge schema explain sqlinstance.spec.settings.diskSize", &group);
  explain.add_option("FIELD", line.arguments.schema.path, "KIND, or KIND.path")->required();
  line.output(explain);
  line.kinds_dir(explain);
}

void schema_into_crds(CommandLine& line, CLI::App& group) {
  auto& flags = line.arguments.schema;
  auto& terraform = line.command("from-terraform", "Print CRDs for a Terraform provider's resources",
                                 run_schema_from_terraform, R"(  terraform providers schema -json > google.json
  kedge schema from-terraform --schema google.json --mapping pubsub.yaml PubSubTopic)",
                                 &group);
  terraform.add_option("--schema", flags.terraform, "The output of `terraform providers schema -json`")
      ->required()
      ->type_name("FILE");
  mapping(line, terraform)->required();
  terraform.add_option("KIND", flags.kinds, "All, if none is named");
  line.kinds_dir(terraform);

  auto& proto = line.command("from-proto", "Print the CRD for a protobuf message", run_schema_from_proto,
                             R"(  protoc --include_imports --include_source_info -o team.binpb team.proto
  kedge schema from-proto --descriptors team.binpb --message example.v1.Team)",
                             &group);
  descriptors(line, proto)->required();
  proto.add_option("--message", flags.message, "The message's full name")->required()->type_name("NAME");
  for (auto* each : {&terraform, &proto}) line.output(*each);
}

void schema_import(CommandLine& line, CLI::App& group) {
  auto& flags = line.arguments.schema;
  auto& import = line.command(
      "import", "Make a kind file from Google's description of an API", run_schema_import,
      "  kedge schema import --discovery logging.v2.json --resource projects.metrics --out kinds/", &group);
  import.add_option("--discovery", flags.discovery, "The API's Discovery document")->required()->type_name("FILE");
  import.add_option("--resource", flags.resource, "Such as projects.topics")->required()->type_name("PATH");
  descriptors(line, import);
  crds(line, import, "The CRD whose manifests the kind is to take");
  mapping(line, import);
  import.add_option("--kind", flags.kind, "The kind's name, where no CRD gives it")->type_name("KIND");
  out(line, import, "PATH", "Write to this file or folder, and keep what a person has corrected there");
}

void schema_changes(CommandLine& line, CLI::App& group) {
  auto& flags = line.arguments.schema;
  auto& diff = line.command("diff", "Sort a schema's changes into safe and breaking; exit 1 on breaking",
                            run_schema_diff, "  kedge schema diff released/ new/", &group);
  diff.add_option("OLD", flags.before, "CRDs or kind files: a file or a folder")->required();
  diff.add_option("NEW", flags.after, "The same, or - for standard input")->required();

  auto& check = line.command("check", "List the objects that a schema would refuse", run_schema_check,
                             R"(  kubectl get pubsubtopics -A -o json | kedge schema check --crd new.yaml -f -
  kedge schema check --crd new.yaml --data-dir /var/lib/kedge)",
                             &group);
  crds(line, check, "The new CRDs: a file or a folder")->required();
  auto& objects = *check.add_option_group("objects")->require_option(1);
  line.files(objects);
  objects.add_option("--data-dir", line.arguments.data_dir, "A daemon's data directory")->type_name("DIR");
  check.add_flag("--last-applied", flags.last_applied, "Check kubectl's last-applied annotation of each object");
  for (auto* each : {&diff, &check}) line.output(*each);
}

}  // namespace

void declare_schema_commands(CommandLine& line) {
  auto& group = line.group("schema", "Make CRDs, JSON Schema and kind files, and check their changes");
  schema_out_of_kinds(line, group);
  schema_into_crds(line, group);
  schema_import(line, group);
  schema_changes(line, group);
}

}  // namespace kedge
