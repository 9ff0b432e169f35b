#pragma once

#include <expected>
#include <filesystem>
#include <string>

#include "reconcilers/schema/limits.h"

namespace kedge {

// The error names the file.
std::expected<std::string, std::string> read_file(const std::filesystem::path& file,
                                                  std::size_t most_bytes = limits::kFileBytes);

// Whether it has not even a comment, as before it is written, on a full disk, or as the output of a program that
// failed.
bool is_blank_file(const std::filesystem::path& file);

}  // namespace kedge
