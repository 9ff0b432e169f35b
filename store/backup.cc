#include "store/backup.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "store/backup_file.h"
#include "store/journal.h"
#include "store/mark.h"
#include "store/sync.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;
using Placed = std::expected<void, std::string>;

// A private folder beside the place that its contents are meant for. What is still in it goes with it.
class Draft {
 public:
  explicit Draft(const fs::path& parent) : path_(parent / ".kedge-unfinished-XXXXXX") {
    if (!mkdtemp(path_.data())) path_.clear();
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  bool is_made() const { return !path_.empty(); }
  fs::path path() const { return path_; }

 private:
  std::string path_;
};

Placed last_error(const fs::path& path) {
  return std::unexpected(fmt::format("{}: {}", path.string(), std::strerror(errno)));
}

Placed synced_or_error(const fs::path& path) { return sync_path(path) ? Placed() : last_error(path); }

// A link, unlike a rename, never takes the place of a file that has appeared meanwhile.
Placed place_file(const fs::path& from, const fs::path& to, bool overwrite) {
  if (auto synced = synced_or_error(from); !synced) return synced;
  if ((overwrite ? std::rename(from.c_str(), to.c_str()) : link(from.c_str(), to.c_str())) != 0) return last_error(to);
  return synced_or_error(fs::absolute(to).parent_path());
}

Placed unpack_and_inspect(const fs::path& file, const Draft& draft, const Inspect& inspect) {
  const auto backup_ms = unpack_journal(file, draft.path() / "journal");
  return backup_ms ? inspect(draft.path(), *backup_ms) : std::unexpected(backup_ms.error());
}

Placed check_empty(const fs::path& data_dir) {
  std::error_code error;
  if (fs::exists(data_dir / "journal", error))
    return std::unexpected(data_dir.string() + " holds a journal; restore into an empty directory");
  for (const auto& entry : fs::directory_iterator(data_dir, error)) {
    const auto name = entry.path().filename().string();
    if (name != "vault.key" && name != "lost+found")
      return std::unexpected(fmt::format("{} holds {}; restore into an empty directory", data_dir.string(), name));
  }
  if (error) return std::unexpected(fmt::format("{}: {}", data_dir.string(), error.message()));
  return {};
}

Placed restore_into(const fs::path& file, const fs::path& data_dir, const Inspect& inspect) {
  if (auto empty = check_empty(data_dir); !empty) return empty;
  const Draft draft(data_dir);
  if (!draft.is_made()) return last_error(data_dir);
  if (auto passed = unpack_and_inspect(file, draft, inspect); !passed) return passed;
  std::error_code error;
  fs::permissions(draft.path() / "journal", fs::perms::owner_all, error);
  const bool brings_key = fs::exists(draft.path() / "vault.key", error);
  if (auto placed = brings_key ? place_file(draft.path() / "vault.key", data_dir / "vault.key", false) : Placed();
      !placed)
    return placed;
  // This fails if a daemon has made a journal there meanwhile, since that folder is not empty.
  if (std::rename((draft.path() / "journal").c_str(), (data_dir / "journal").c_str()) == 0) {
    fs::rename(draft.path() / Mark::kFile, data_dir / Mark::kFile, error);
    return synced_or_error(data_dir);
  }
  auto failed = last_error(data_dir / "journal");
  if (brings_key) fs::remove(data_dir / "vault.key", error);
  return failed;
}

}  // namespace

Placed write_backup(const fs::path& data_dir, const fs::path& file, bool overwrite, std::int64_t now_ms,
                    const Inspect& inspect) {
  std::error_code error;
  // One that has lost its end would give a copy that is sound in itself, and might take a better one's place.
  if (const auto whole = Journal::open_read_only(data_dir); !whole) return std::unexpected(whole.error());
  const auto folder = fs::absolute(file, error).parent_path();
  if (fs::equivalent(folder, data_dir, error) || fs::equivalent(folder, data_dir / "journal", error))
    return std::unexpected(file.string() + " is in the data directory, and would be lost with it; name another place");
  if (const auto there = fs::symlink_status(file, error); fs::exists(there)) {
    if (!fs::is_regular_file(there)) return std::unexpected(file.string() + " is not a plain file; name a new file");
    if (!overwrite) return std::unexpected(file.string() + " exists; name another file, or give --overwrite");
  }
  const Draft draft(folder);
  if (!draft.is_made()) return last_error(folder);
  const auto packed = draft.path() / "backup";
  auto made = pack_journal(data_dir / "journal", packed, now_ms);
  if (made) made = unpack_and_inspect(packed, draft, inspect);
  if (!made) return std::unexpected(fmt::format("{} was not made: {}", file.string(), made.error()));
  return place_file(packed, file, overwrite);
}

Placed restore_backup(const fs::path& file, const fs::path& data_dir, const Inspect& inspect) {
  std::error_code error;
  const bool is_new = fs::create_directories(data_dir, error);
  if (is_new) fs::permissions(data_dir, fs::perms::owner_all, error);
  if (error) return std::unexpected(fmt::format("{}: {}", data_dir.string(), error.message()));
  auto restored = restore_into(file, data_dir, inspect);
  if (!restored && is_new) fs::remove(data_dir, error);
  return restored;
}

}  // namespace kedge
