#pragma once

#include <expected>
#include <filesystem>
#include <string>

#include "reconcilers/schema/catalog.h"

namespace kedge {

// The error names the file.
std::expected<void, std::string> add_kind_file(const std::filesystem::path& file, Catalog& catalog);

// The built-in kinds, and those of the folder if one is given.
std::expected<Catalog, std::string> load_catalog(const std::string& kinds_dir);

}  // namespace kedge
