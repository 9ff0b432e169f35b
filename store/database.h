#pragma once

#include <rocksdb/db.h>

#include <array>
#include <expected>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "store/journal.h"
#include "store/sparing_files.h"

namespace kedge {

// RocksDB 7.8 aborts the process once a write to its own log has failed, as on a full disk. Its errors reach us anyway.
std::shared_ptr<rocksdb::Logger> no_log();

// Has `open` open the folder for reading, and again if a daemon changed its set of files meanwhile: one family could
// then be older than the others, or a file be gone. Returns whether the last try was undisturbed.
bool read_still(const std::filesystem::path& folder, const std::function<void()>& open);

// The journal's RocksDB, while it is open. Only store/ sees it.
class Database {
 public:
  // Those before these are the tables of pb::Table, in its order.
  static constexpr std::size_t kEvents = pb::Table_ARRAYSIZE;
  static constexpr std::size_t kIndex = kEvents + 1;
  static constexpr std::size_t kFamilies = kIndex + 1;

  // To write, it makes what is missing. To read, a family that an earlier format lacks is empty.
  static std::expected<std::unique_ptr<Database>, std::string> open(const std::filesystem::path& folder,
                                                                    bool read_only);
  ~Database();

  std::optional<std::string> get(std::size_t family, std::string_view key) const;
  // The rows with that prefix, from the key `first` on.
  void scan(std::size_t family, std::string_view prefix, std::string_view first, const Journal::VisitRow& visit) const;
  std::string last_key(std::size_t family) const;

  // Each stores all or nothing, and returns once it is synced. `Batch` picks between them.
  std::expected<void, std::string> write(rocksdb::WriteBatch& batch);
  std::expected<void, std::string> ingest(const std::vector<rocksdb::IngestExternalFileArg>& tables);
  // Throws if a write failed since RocksDB met damage, as in a compaction. No amount of room would help.
  void must_be_sound() const;
  // Rewrites the files that hold erased rows of the family, up to the key `last` if that is given.
  void compact(std::size_t family, std::string_view last, std::atomic<bool>& cancelled);
  // Lets the write-ahead log go, and the rows in memory.
  void flush();
  std::uint64_t unflushed_bytes() const;

  rocksdb::ColumnFamilyHandle* family(std::size_t number) const { return families_.at(number); }
  rocksdb::Options options_of(std::size_t family) const { return db_->GetOptions(families_.at(family)); }
  std::filesystem::path folder() const { return db_->GetName(); }

 private:
  Database() = default;

  std::expected<void, std::string> outcome_of_write(const rocksdb::Status& status);

  std::shared_ptr<SparingFiles> files_ = std::make_shared<SparingFiles>();
  std::unique_ptr<rocksdb::Env> env_ = rocksdb::NewCompositeEnv(files_);
  std::unique_ptr<rocksdb::DB> db_;
  rocksdb::Status damage_;
  std::array<rocksdb::ColumnFamilyHandle*, kFamilies> families_{};
};

}  // namespace kedge
