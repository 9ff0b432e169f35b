#include "store/batch.h"

#include <fmt/format.h>

namespace kedge {
namespace {

// RocksDB passes over a file whose name is of no form of its own.
std::filesystem::path incoming_file(const Database& database, std::size_t family) {
  return database.folder() / fmt::format("incoming-{}", family);
}

}  // namespace

Batch::Batch(Database& database, std::size_t expected_bytes)
    : database_(database), is_large_(expected_bytes >= kLargeBytes), record_(is_large_ ? 0 : expected_bytes) {}

Batch::~Batch() {
  table_.reset();
  if (is_large_) clear_leftovers(database_);
}

void Batch::put(std::size_t family, std::string_view key, std::optional<std::string_view> value) {
  auto* handle = database_.family(family);
  if (is_large_ && (tables_.empty() || tables_.back().column_family != handle)) begin_table(family);
  if (!status_.ok()) return;
  if (is_large_) {
    status_ = value ? table_->Put(key, *value) : table_->Delete(key);
  } else {
    status_ = value ? record_.Put(handle, key, *value) : record_.Delete(handle, key);
  }
}

void Batch::put(std::size_t family, const ChangedRows& rows) {
  for (const auto& [key, value] : rows) put(family, key, value);
}

void Batch::begin_table(std::size_t family) {
  finish_table();
  auto& table = tables_.emplace_back();
  table.column_family = database_.family(family);
  table.external_files = {incoming_file(database_, family)};
  table.options.move_files = true;
  table.options.write_global_seqno = false;
  // The name may still be a link to a table that was taken in, which must not be written over.
  std::error_code error;
  std::filesystem::remove(table.external_files.front(), error);
  if (status_.ok() && error) status_ = rocksdb::Status::IOError(table.external_files.front(), error.message());
  table_ = std::make_unique<rocksdb::SstFileWriter>(rocksdb::EnvOptions(), database_.options_of(family),
                                                    table.column_family, /*invalidate_page_cache=*/false);
  if (status_.ok()) status_ = table_->Open(table.external_files.front());
}

// It syncs the file.
void Batch::finish_table() {
  if (table_ && status_.ok()) status_ = table_->Finish();
  table_.reset();
}

std::expected<void, std::string> Batch::write() {
  finish_table();
  if (!status_.ok()) return std::unexpected(status_.ToString());
  return is_large_ ? database_.ingest(tables_) : database_.write(record_);
}

void Batch::clear_leftovers(const Database& database) {
  std::error_code ignored;
  for (std::size_t family = 0; family < Database::kFamilies; ++family)
    std::filesystem::remove(incoming_file(database, family), ignored);
}

}  // namespace kedge
