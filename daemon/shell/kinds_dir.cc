#include "daemon/shell/kinds_dir.h"

#include <fmt/format.h>

#include <set>

#include "daemon/shell/read_file.h"
#include "reconcilers/core/family.h"
#include "reconcilers/schema/text.h"

namespace kedge {

std::expected<void, std::string> add_kind_file(const std::filesystem::path& file, Catalog& catalog) {
  const auto text = read_file(file);
  if (!text) return std::unexpected(text.error());
  const auto kind = parse_kind_file(*text);
  if (!kind) return std::unexpected(fmt::format("{}:{}", file.string(), kind.error()));
  if (const auto added = catalog.add(*kind); !added)
    return std::unexpected(fmt::format("{}: {}", file.string(), added.error()));
  if (!family_of(*catalog.find(kind->kind())))
    return std::unexpected(fmt::format("{}: kedge has no code named {}", file.string(), quote(kind->code())));
  return {};
}

std::expected<Catalog, std::string> load_catalog(const std::string& kinds_dir) {
  Catalog catalog;
  if (kinds_dir.empty()) return catalog;
  std::set<std::filesystem::path> files;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(kinds_dir, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == ".txtpb" && !entry->path().filename().string().starts_with('.'))
      files.insert(entry->path());
  }
  if (error) return std::unexpected(fmt::format("{}: {}", kinds_dir, error.message()));
  for (const auto& file : files) {
    if (const auto added = add_kind_file(file, catalog); !added) return std::unexpected(added.error());
  }
  return catalog;
}

}  // namespace kedge
