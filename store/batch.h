#pragma once

#include <rocksdb/sst_file_writer.h>
#include <rocksdb/write_batch.h>

#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/commit.h"
#include "store/database.h"

namespace kedge {

// Changes to the database, of which all are stored or none. Those of one family must be put in a row, by ascending key.
//
// Through the write-ahead log, a large one would be in memory twice more: as the log's record, and as rows. So that is
// written out as tables as it comes, and RocksDB takes them in with one record in its manifest.
class Batch {
 public:
  static constexpr std::size_t kLargeBytes = std::size_t{8} << 20;

  Batch(Database& database, std::size_t expected_bytes);
  ~Batch();
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  // No value: erased.
  void put(std::size_t family, std::string_view key, std::optional<std::string_view> value);
  void put(std::size_t family, const ChangedRows& rows);
  // Returns once it is synced.
  std::expected<void, std::string> write();

  // Of a batch that a crash cut short.
  static void clear_leftovers(const Database& database);

 private:
  void begin_table(std::size_t family);
  void finish_table();

  Database& database_;
  bool is_large_;
  rocksdb::WriteBatch record_;
  std::unique_ptr<rocksdb::SstFileWriter> table_;
  std::vector<rocksdb::IngestExternalFileArg> tables_;
  rocksdb::Status status_;  // the first failure
};

}  // namespace kedge
