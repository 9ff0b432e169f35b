#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "daemon/cli/commands.h"
#include "daemon/cli/output.h"
#include "daemon/shell/kinds_dir.h"
#include "reconcilers/schema/export/json_schema.h"
#include "reconcilers/schema/export/kind_crd.h"
#include "reconcilers/schema/export/pages.h"
#include "reconcilers/schema/spec_check.h"
#include "reconcilers/schema/text.h"
#include "reconcilers/schema/typed/builtin.h"

namespace kedge {
namespace {

// The schema of each kind of the catalog: from a protobuf message if it has one, and else from its file.
class Definitions {
 public:
  static std::expected<Definitions, std::string> load(const Arguments& arguments) {
    const auto folder = arguments.settings.find("kindsDir");
    auto catalog = load_catalog(folder == arguments.settings.end() ? "" : folder->second);
    if (!catalog) return std::unexpected(catalog.error());
    return Definitions(std::move(*catalog));
  }

  std::expected<Crd, std::string> find(std::string_view word) const {
    const auto name = catalog_.resolve(word);
    if (const auto* crd = typed(name)) return *crd;
    if (const auto* kind = catalog_.find(name)) return checked(crd_of(*kind, catalog_));
    if (!name.empty()) return std::unexpected(name + " stands for nothing in the cloud, and has no schema in kedge");
    const auto hint = suggestion(lower(word.substr(0, word.find('.'))), catalog_.names());
    return std::unexpected("unknown kind " + quote(word) + (hint.empty() ? "; `kedge kinds` lists them" : hint));
  }

  // Each once; all, if there is no word.
  std::expected<std::vector<Crd>, std::string> select(const std::vector<std::string>& words) const {
    std::vector<Crd> crds;
    for (const auto& word : words.empty() ? catalog_.names() : words) {
      auto crd = find(word);
      if (!crd) return std::unexpected(crd.error());
      if (std::ranges::count(crds, crd->kind, &Crd::kind) == 0) crds.push_back(std::move(*crd));
    }
    return crds;
  }

  Explanation explanation_of(const Crd& crd) const {
    return explain(crd, typed(crd.kind) ? nullptr : catalog_.find(crd.kind));
  }

 private:
  explicit Definitions(Catalog catalog) : catalog_(std::move(catalog)) {}

  const Crd* typed(const std::string& kind) const {
    const auto found = std::ranges::find(typed_, kind, &Crd::kind);
    const bool is_users = std::ranges::count(catalog_.user_kinds(), kind, &pb::Kind::kind) > 0;
    return found == typed_.end() || is_users ? nullptr : &*found;
  }

  // Kubernetes asks more of these than a kind's file does, and they go into the names of files.
  static std::expected<Crd, std::string> checked(Crd crd) {
    if (!is_object_name(crd.group) || !crd.group.contains('.')) {
      return std::unexpected(
          fmt::format("{}: group: {} is not a domain such as example.com", crd.kind, quote(crd.group)));
    }
    for (const auto& version : crd.versions) {
      if (is_namespace_name(version.name)) continue;
      return std::unexpected(fmt::format("{}: versions: {} is not one such as v1beta1", crd.kind, quote(version.name)));
    }
    return crd;
  }

  Catalog catalog_;
  std::vector<Crd> typed_ = typed_crds();
};

using Files = std::map<std::string, std::string>;

int write_into(const std::filesystem::path& folder, const Files& files) {
  for (const auto& [name, text] : files) {
    const auto path = folder / name;
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    if (error) return fail(fmt::format("{}: {}", path.parent_path().string(), error.message()));
    if (!(std::ofstream(path, std::ios::binary) << text << std::flush)) {
      return fail(fmt::format("{}: {}", path.string(), std::generic_category().message(errno)));
    }
  }
  print_progress(fmt::format("Wrote {} into {}.", count_of(files.size(), "file"), folder.string()));
  return kSuccess;
}

int with_chosen(const Arguments& arguments, const auto& run) {
  const auto definitions = Definitions::load(arguments);
  if (!definitions) return fail(definitions.error());
  const auto crds = definitions->select(arguments.schema.kinds);
  return crds ? run(*definitions, *crds) : fail(crds.error());
}

void print_explanation(const Crd& crd, const Explanation& field) {
  const auto type_of = [](const Explanation& each) { return each.type + (each.required ? ", required" : ""); };
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](const std::string& label, const std::string& text) {
    if (!text.empty()) rows.push_back({label + ":", text});
  };
  add("Kind", fmt::format("{} ({}/{})", crd.kind, crd.group, crd.stored().name));
  add("Field", field.path);
  add("Type", type_of(field));
  add("Behaviour", sentences_of(field.facts));
  add("If removed", removal_of(field));
  add("API field", field.api_field);
  for (const auto& call : field.calls) add("To " + call.purpose, call.line);
  print_table(rows);
  if (field.fields.empty()) return;
  rows = {{"FIELD", "TYPE", "BEHAVIOUR"}};
  for (const auto& inner : field.fields) rows.push_back({inner.name, type_of(inner), sentences_of(inner.facts)});
  print_line("");
  print_table(rows);
}

}  // namespace

int run_schema_crd(const Arguments& arguments) {
  const auto format = arguments.output.empty() ? "yaml" : arguments.output;
  return with_chosen(arguments, [&](const Definitions& /*definitions*/, const std::vector<Crd>& crds) {
    if (arguments.schema.out.empty()) {
      json::array documents;
      for (const auto& crd : crds) documents.push_back(to_json(crd));
      print_documents(documents, format);
      return kSuccess;
    }
    Files files;
    for (const auto& crd : crds) files[crd.kind + "." + format] = data_text(to_json(crd), format);
    return write_into(arguments.schema.out, files);
  });
}

int run_schema_json(const Arguments& arguments) {
  return with_chosen(arguments, [&](const Definitions& /*definitions*/, const std::vector<Crd>& crds) {
    if (arguments.schema.out.empty()) {
      print_data(json_schema_of(crds), "json");
      return kSuccess;
    }
    Files files = {{"all.json", data_text(json_schema_of(crds), "json")}};
    for (const auto& crd : crds) {
      for (const auto& version : crd.versions) {
        files[json_schema_file(crd, version)] = data_text(json_schema_of(crd, version), "json");
      }
    }
    return write_into(arguments.schema.out, files);
  });
}

int run_schema_reference(const Arguments& arguments) {
  return with_chosen(arguments, [&](const Definitions& definitions, const std::vector<Crd>& crds) {
    Files files;
    for (const auto& crd : crds) files[reference_file(crd)] = reference_page(crd, definitions.explanation_of(crd));
    if (arguments.schema.out.empty()) {
      for (const auto& [name, page] : files) {
        for (const auto& line : split(page, '\n')) print_line(line);
      }
      return kSuccess;
    }
    if (arguments.schema.kinds.empty()) files["README.md"] = reference_index(crds);
    return write_into(arguments.schema.out, files);
  });
}

int run_schema_explain(const Arguments& arguments) {
  const auto definitions = Definitions::load(arguments);
  if (!definitions) return fail(definitions.error());
  std::string_view path = arguments.schema.path;
  const auto word = path.substr(0, path.find('.'));
  const auto crd = definitions->find(word);
  if (!crd) return fail(crd.error());
  path.remove_prefix(word.size());
  if (path.starts_with("." + crd->group)) path.remove_prefix(crd->group.size() + 1);

  const auto kind = definitions->explanation_of(*crd);
  const auto field = find_explanation(kind, path);
  if (!field) return fail(field.error());
  if (arguments.output.empty()) {
    print_explanation(*crd, **field);
    return kSuccess;
  }
  json::object object = {{"kind", crd->kind}, {"apiVersion", crd->group + "/" + crd->stored().name}};
  for (auto& pair : to_json(**field)) object[pair.key()] = std::move(pair.value());
  print_data(object, arguments.output);
  return kSuccess;
}

}  // namespace kedge
