#pragma once

#include <cstdint>
#include <expected>
#include <filesystem>
#include <string>

// Between a RocksDB folder and the bytes of a backup. backup.h puts the results in place.
namespace kedge {

// Makes the file, and syncs it.
std::expected<void, std::string> pack_journal(const std::filesystem::path& folder, const std::filesystem::path& file,
                                              std::int64_t now_ms);

// Makes the folder, and syncs it. Gives the time at which the backup was taken.
std::expected<std::int64_t, std::string> unpack_journal(const std::filesystem::path& file,
                                                        const std::filesystem::path& folder);

}  // namespace kedge
