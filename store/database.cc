#include "store/database.h"

#include <fmt/format.h>
#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include <algorithm>

#include "store/mark.h"

namespace kedge {
namespace {

constexpr std::array<std::string_view, Database::kFamilies> kFamilyNames = {"objects", "bodies",     "links",  "vault",
                                                                            "default", "checkpoint", "events", "index"};

class NoLog : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*values*/) override {}
};

rocksdb::DBOptions database_options(const std::filesystem::path& folder) {
  rocksdb::DBOptions options;
  options.db_write_buffer_size = std::size_t{16} << 20;
  options.max_total_wal_size = std::size_t{32} << 20;
  options.max_file_opening_threads = 1;
  options.info_log = no_log();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.allow_fallocate = false;
  // A last record that is cut short was never acknowledged. Other damage must not pass for an earlier end of the
  // journal, unless someone has accepted that by removing the mark.
  std::error_code error;
  const bool is_unmarked = !std::filesystem::exists(folder.parent_path() / Mark::kFile, error) && !error;
  options.wal_recovery_mode = is_unmarked ? rocksdb::WALRecoveryMode::kPointInTimeRecovery
                                          : rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  return options;
}

rocksdb::ColumnFamilyOptions family_options() {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(std::size_t{8} << 20);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  rocksdb::ColumnFamilyOptions options;
  options.write_buffer_size = std::size_t{8} << 20;
  options.arena_block_size = std::size_t{64} << 10;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.002;
  // A commit's rows come in order, so each is sought from the place of the last. Before you use DeleteRange with
  // this, check RocksDB's release notes on the two together.
  options.memtable_insert_with_hint_prefix_extractor.reset(rocksdb::NewCappedPrefixTransform(1));
  options.compression = rocksdb::kLZ4Compression;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

void must(const rocksdb::Status& status) {
  if (!status.ok())
    throw DamagedStore("the journal cannot be read: " + status.ToString() + "; if it is damaged, restore a backup");
}

// RocksDB adds to its manifest before it drops a log or a table.
std::string manifests_in(const std::filesystem::path& folder) {
  std::string sizes;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (const auto name = entry.path().filename().string(); name.starts_with("MANIFEST"))
      sizes += fmt::format("{} {}\n", name, entry.file_size(error));
  }
  return sizes;
}

}  // namespace

bool read_still(const std::filesystem::path& folder, const std::function<void()>& open) {
  constexpr int kTries = 20;
  for (int tries = 0; tries < kTries; ++tries) {
    const auto before = manifests_in(folder);
    open();
    if (manifests_in(folder) == before) return true;
  }
  return false;
}

std::shared_ptr<rocksdb::Logger> no_log() { return std::make_shared<NoLog>(); }

std::expected<std::unique_ptr<Database>, std::string> Database::open(const std::filesystem::path& folder,
                                                                     bool read_only) {
  std::unique_ptr<Database> database(new Database);
  auto options = database_options(folder);
  options.env = database->env_.get();
  options.create_if_missing = options.create_missing_column_families = !read_only;
  std::vector<std::string> present;
  auto status = read_only ? rocksdb::DB::ListColumnFamilies(options, folder, &present) : rocksdb::Status();
  const auto of_family = family_options();
  std::vector<rocksdb::ColumnFamilyDescriptor> wanted;
  for (const auto name : kFamilyNames) {
    if (!read_only || std::ranges::count(present, name) > 0) wanted.emplace_back(std::string(name), of_family);
  }
  rocksdb::DB* opened = nullptr;
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  if (status.ok()) {
    status = read_only ? rocksdb::DB::OpenForReadOnly(options, folder, wanted, &handles, &opened)
                       : rocksdb::DB::Open(options, folder, wanted, &handles, &opened);
  }
  if (!status.ok()) return std::unexpected(status.ToString());
  database->db_.reset(opened);
  for (auto* handle : handles)
    database->families_.at(std::ranges::find(kFamilyNames, handle->GetName()) - kFamilyNames.begin()) = handle;
  return database;
}

Database::~Database() {
  for (auto* handle : families_) {
    if (handle) db_->DestroyColumnFamilyHandle(handle);
  }
}

std::optional<std::string> Database::get(std::size_t family, std::string_view key) const {
  if (!families_.at(family)) return std::nullopt;
  std::string value;
  const auto status = db_->Get({}, families_[family], key, &value);
  if (status.IsNotFound()) return std::nullopt;
  must(status);
  return value;
}

void Database::scan(std::size_t family, std::string_view prefix, std::string_view first,
                    const Journal::VisitRow& visit) const {
  if (!families_.at(family)) return;
  const std::unique_ptr<rocksdb::Iterator> row(db_->NewIterator({}, families_[family]));
  for (row->Seek(first); row->Valid() && row->key().starts_with(prefix); row->Next()) {
    if (!visit(row->key().ToStringView(), row->value().ToStringView())) return;
  }
  must(row->status());
}

std::string Database::last_key(std::size_t family) const {
  if (!families_.at(family)) return {};
  const std::unique_ptr<rocksdb::Iterator> row(db_->NewIterator({}, families_[family]));
  row->SeekToLast();
  must(row->status());
  return row->Valid() ? row->key().ToString() : "";
}

std::expected<void, std::string> Database::write(rocksdb::WriteBatch& batch) {
  rocksdb::WriteOptions synced;
  synced.sync = true;
  return outcome_of_write(db_->Write(synced, &batch));
}

std::expected<void, std::string> Database::ingest(const std::vector<rocksdb::IngestExternalFileArg>& tables) {
  // With no row left in memory, every table that is older than these holds only rows that are older too.
  if (const auto flushed = db_->Flush({}, {families_.begin(), families_.end()}); !flushed.ok())
    return outcome_of_write(flushed);
  // After a failure the tables take up room until the database is opened again.
  const bool has_never_failed = files_->begin_sparing();
  const auto status = db_->IngestExternalFiles(tables);
  if (status.ok() && has_never_failed) files_->end_sparing();
  return outcome_of_write(status);
}

std::expected<void, std::string> Database::outcome_of_write(const rocksdb::Status& status) {
  if (status.IsCorruption()) damage_ = status;
  if (!status.ok()) return std::unexpected(status.ToString());
  return {};
}

void Database::must_be_sound() const { must(damage_); }

// If either of these two fails, the space stays taken until the next time, and a failing disk shows at the next write.
void Database::compact(std::size_t family, std::string_view last, std::atomic<bool>& cancelled) {
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  options.canceled = &cancelled;
  const rocksdb::Slice end(last);
  db_->CompactRange(options, families_.at(family), nullptr, last.empty() ? nullptr : &end).PermitUncheckedError();
}

std::uint64_t Database::unflushed_bytes() const {
  std::uint64_t bytes = 0;
  db_->GetAggregatedIntProperty(rocksdb::DB::Properties::kCurSizeAllMemTables, &bytes);
  return bytes;
}

void Database::flush() { db_->Flush({}, {families_.begin(), families_.end()}).PermitUncheckedError(); }

}  // namespace kedge
