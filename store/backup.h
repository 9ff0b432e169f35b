#pragma once

#include <cstdint>
#include <expected>
#include <filesystem>
#include <functional>
#include <string>

// A backup is one gzip file with every row of the journal at one event. Secrets are in it as they are in the journal,
// sealed, and the key is not. It goes by RocksDB's families, so it is the same for each format of the journal.
namespace kedge {

// Looks at a journal that was unpacked from a backup, before anyone else can see it, and may append to it.
using Inspect =
    std::function<std::expected<void, std::string>(const std::filesystem::path& data_dir, std::int64_t backup_ms)>;

// It changes nothing in `data_dir`, and works beside a running daemon. The file appears, with mode 0600, only once it
// is synced, and has been unpacked again and passed `inspect`.
std::expected<void, std::string> write_backup(const std::filesystem::path& data_dir, const std::filesystem::path& file,
                                              bool overwrite, std::int64_t now_ms, const Inspect& inspect);

// `data_dir` may hold a vault.key and nothing else. If `inspect` puts a vault.key beside the journal, that goes along.
// After a failure, all is as it was.
std::expected<void, std::string> restore_backup(const std::filesystem::path& file,
                                                const std::filesystem::path& data_dir, const Inspect& inspect);

}  // namespace kedge
