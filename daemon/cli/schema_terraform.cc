#include <fmt/format.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/output.h"
#include "daemon/cli/sources.h"
#include "daemon/net/gzip.h"
#include "daemon/shell/kinds_dir.h"
#include "daemon/shell/read_file.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/terraform/terraform_crds.h"

namespace kedge {
namespace {

std::expected<ProviderSchemas, std::string> read_providers(const std::string& file) {
  auto text = read_file(file == "-" ? "/dev/stdin" : file);
  if (!text) return std::unexpected(text.error());
  if (text->starts_with("\x1F\x8B")) {
    text = net::gunzip(*text, limits::kFileBytes);
    if (!text) return std::unexpected(fmt::format("{}: {}", file, text.error()));
  }
  return ProviderSchemas::read(*text, file == "-" ? "(stdin)" : file);
}

// A mapping that cannot be read adds to `errors`, and spoils no other.
std::vector<MappingEntry> read_mapping_entries(const std::vector<std::string>& paths,
                                               std::vector<std::string>& errors) {
  std::vector<MappingEntry> entries;
  const auto take = [&](const std::string& file) {
    const auto sources = Sources::read({file});
    if (!sources) return errors.push_back(sources.error());
    for (const auto& document : sources->documents()) {
      if (auto read = read_service_mapping(document)) {
        std::ranges::move(*read, std::back_inserter(entries));
      } else {
        errors.push_back(read.error());
      }
    }
  };
  for (const auto& path : paths) {
    const auto found_before = entries.size() + errors.size();
    const auto files = files_in(path);
    if (files) {
      for (const auto& file : *files) take(file);
    } else {
      errors.push_back(files.error());
    }
    if (entries.size() + errors.size() == found_before) errors.push_back(path + ": holds no ServiceMapping");
  }
  return entries;
}

}  // namespace

int run_schema_from_terraform(const Arguments& arguments) {
  const auto folder = arguments.settings.find("kindsDir");
  const auto catalog = load_catalog(folder == arguments.settings.end() ? "" : folder->second);
  if (!catalog) return fail(catalog.error());
  const auto providers = read_providers(arguments.schema.terraform);
  if (!providers) return fail(providers.error());
  std::vector<std::string> errors;
  const auto entries = read_mapping_entries(arguments.schema.mappings, errors);

  auto made = terraform_crds(*providers, entries, arguments.schema.kinds, *catalog);
  json::array objects;
  for (const auto& crd : made.crds) objects.push_back(to_json(crd));
  print_documents(objects, arguments.output.empty() ? "yaml" : arguments.output);
  for (const auto& warning : made.warnings) print_progress("warning: " + warning);
  std::ranges::move(made.errors, std::back_inserter(errors));
  for (const auto& error : errors) fail(error);
  return errors.empty() ? kSuccess : kFailure;
}

}  // namespace kedge
