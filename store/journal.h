#pragma once

#include <atomic>
#include <cstdint>
#include <expected>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "proto/commit.h"
#include "proto/state.pb.h"

namespace kedge {

// A read that the disk could not serve. It is thrown, so that no caller can take it for "not there".
class DamagedStore : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// In the table META.
inline constexpr std::string_view kCheckpointRow = "checkpoint";

class Database;
class Mark;

// The events, and the state that they lead to, in one RocksDB. One thread may append while others read.
class Journal {
 public:
  static constexpr int kFormatVersion = 2;

  using Opened = std::expected<std::unique_ptr<Journal>, std::string>;
  // A visitor returns whether to go on.
  using VisitRow = std::function<bool(std::string_view key, std::string_view value)>;
  using VisitEvent = std::function<bool(const pb::Event&)>;
  using Check = std::function<std::expected<void, std::string>(const Journal&)>;

  // Makes the directory if need be, and holds it against a second daemon. It brings an earlier format up to this
  // one, and refuses a journal that has lost events. `check` sees an existing one before any file is changed.
  static Opened open(const std::filesystem::path& data_dir, const Check& check = {});
  // The journal as it is at this moment. It changes no file, and works beside a running daemon.
  static Opened open_read_only(const std::filesystem::path& data_dir);

  ~Journal();

  // Stores all of the commit or none, and returns once it is synced. Its events must follow `last_seq` with no gap.
  std::expected<void, std::string> append(std::uint64_t last_seq, const Commit& commit);
  // Whether the disk has the room that `reopen` needs, and a file can be written and synced on it.
  std::expected<void, std::string> has_room() const;
  // After a failed append, tries to make it writable again. It then holds the whole of that commit or none of it.
  // No other thread may use it meanwhile.
  std::expected<void, std::string> reopen();
  // Takes erased secrets out of the files, and if asked the dropped events, which is slow. One thread may run it beside
  // all else.
  void reclaim(bool with_history, std::atomic<bool>& cancelled);

  // Frees the memory that recent commits take, if that is worth a set of new files. Call it where `append` is called.
  void shed();

  std::optional<std::string> get(pb::Table table, std::string_view key) const;
  void scan(pb::Table table, std::string_view prefix, const VisitRow& visit) const;

  // Oldest first.
  void events(const VisitEvent& visit, std::uint64_t first_seq = 0) const;
  void events_of(std::string_view key, const VisitEvent& visit) const;

  // The end of the hash chain. A journal of format 1 has none.
  std::optional<std::string> last_link() const;
  // RocksDB checks each block that it reads.
  void read_every_row() const;
  std::uint64_t size_bytes() const;
  // Without the write-ahead log, which retention cannot shorten.
  std::uint64_t table_bytes() const;

 private:
  explicit Journal(std::filesystem::path data_dir);
  std::expected<void, std::string> open_to_write();

  std::filesystem::path data_dir_;
  int lock_ = -1;
  std::unique_ptr<Mark> mark_;
  std::unique_ptr<Database> database_;
  std::uint64_t last_seq_ = 0;
  std::string link_;
  std::atomic<std::uint64_t> dropped_seq_ = 0;
  std::uint64_t reclaimed_seq_ = 0;
};

}  // namespace kedge
