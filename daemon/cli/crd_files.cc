#include "daemon/cli/crd_files.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "daemon/cli/output.h"
#include "daemon/cli/sources.h"
#include "daemon/shell/kinds_dir.h"
#include "reconcilers/schema/changes/structure.h"
#include "reconcilers/schema/export/kind_crd.h"

namespace kedge {
namespace {

std::expected<Catalog, std::string> kinds_at(const std::string& path) {
  if (std::error_code error; path != "-" && std::filesystem::is_directory(path, error)) return load_catalog(path);
  Catalog catalog;
  if (!path.ends_with(".txtpb")) return catalog;
  if (const auto added = add_kind_file(path, catalog); !added) return std::unexpected(added.error());
  return catalog;
}

std::expected<void, std::string> add_crds_at(const std::string& path, std::vector<Crd>& crds) {
  const auto catalog = kinds_at(path);
  if (!catalog) return std::unexpected(catalog.error());
  for (const auto& file : catalog->user_kinds()) crds.push_back(crd_of(*catalog->find(file.kind()), *catalog));
  if (path.ends_with(".txtpb")) return {};

  const auto documents = read_dumps({path});
  if (!documents) return std::unexpected(documents.error());
  for (const auto& document : *documents) {
    const auto& object = object_of(&document.value);
    if (text_at(object, "kind") != "CustomResourceDefinition" && find(object, "spec.names") == nullptr) {
      print_progress(document.locate("") + ": warning: this is not a CustomResourceDefinition, and is passed over");
      continue;
    }
    auto crd = read_structural_crd(document);
    if (!crd) return std::unexpected(crd.error());
    crds.push_back(std::move(*crd));
  }
  return {};
}

}  // namespace

std::expected<std::vector<Crd>, std::string> read_crd_files(const std::vector<std::string>& paths) {
  std::vector<Crd> crds;
  std::set<std::string> kinds;
  for (const auto& path : paths) {
    const auto first = crds.size();
    if (const auto added = add_crds_at(path, crds); !added) return std::unexpected(added.error());
    if (crds.size() == first) return std::unexpected(path + ": holds no CustomResourceDefinition and no kind file");
    for (const auto& crd : std::span(crds).subspan(first)) {
      if (kinds.insert(crd.kind + "." + crd.group).second) continue;
      return std::unexpected(fmt::format("{}: {}.{} is defined twice; leave one out", path, crd.kind, crd.group));
    }
  }
  return crds;
}

}  // namespace kedge
