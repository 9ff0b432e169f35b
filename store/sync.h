#pragma once

#include <filesystem>

namespace kedge {

// Puts a file, or a folder's list of names, on the disk. If it fails, errno says why.
bool sync_path(const std::filesystem::path& path);

}  // namespace kedge
