#include "store/journal.h"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstring>

namespace kedge {
namespace {

namespace fs = std::filesystem;

// The first five are those of pb::Table, in its order.
constexpr std::array kFamilies = {"objects", "bodies", "links", "vault", "default", "events", "index"};
constexpr std::size_t kEvents = 5;
constexpr std::size_t kIndex = 6;
constexpr std::string_view kFormatKey = "format";
constexpr int kReadOnlyTries = 5;

std::string seq_key(std::uint64_t seq) {
  const auto bytes = std::bit_cast<std::array<char, sizeof seq>>(htobe64(seq));
  return {bytes.begin(), bytes.end()};
}

rocksdb::DBOptions database_options() {
  rocksdb::DBOptions options;
  options.db_write_buffer_size = std::size_t{16} << 20;
  options.max_total_wal_size = std::size_t{32} << 20;
  options.max_file_opening_threads = 1;
  options.keep_log_file_num = 2;
  options.max_log_file_size = std::size_t{1} << 20;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.allow_fallocate = false;
  // A torn last record was never acknowledged. Damage anywhere else must not pass for an earlier end of the journal.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  return options;
}

std::vector<rocksdb::ColumnFamilyDescriptor> family_options() {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(std::size_t{8} << 20);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  rocksdb::ColumnFamilyOptions options;
  options.write_buffer_size = std::size_t{8} << 20;
  options.arena_block_size = std::size_t{64} << 10;
  options.compression = rocksdb::kLZ4Compression;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  std::vector<rocksdb::ColumnFamilyDescriptor> families;
  families.reserve(kFamilies.size());
  for (const auto* name : kFamilies) families.emplace_back(name, options);
  return families;
}

void must(const rocksdb::Status& status) {
  if (!status.ok()) throw DamagedStore("the journal cannot be read: " + status.ToString());
}

pb::Event parse_event(std::string_view bytes) {
  pb::Event event;
  if (!event.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw DamagedStore("the journal holds an event that cannot be read");
  }
  return event;
}

// Looks at the default family alone, since a later format may have others.
std::expected<void, std::string> check_format(const fs::path& folder) {
  rocksdb::DB* opened = nullptr;
  const auto status = rocksdb::DB::OpenForReadOnly({database_options(), {}}, folder, &opened);
  const std::unique_ptr<rocksdb::DB> db(opened);
  std::string text;
  // What is wrong with a store that does not open is for the real open to say.
  if (!status.ok() || !db->Get({}, kFormatKey, &text).ok()) return {};
  int version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  if (version >= 1 && version <= Journal::kFormatVersion) return {};
  return std::unexpected(
      fmt::format("{} was written by a newer kedge (format {}; this one reads up to {}): upgrade kedge",
                  folder.parent_path().string(), text, Journal::kFormatVersion));
}

}  // namespace

struct Journal::Database {
  ~Database() {
    for (auto* family : families) db->DestroyColumnFamilyHandle(family);
    db.reset();
    if (lock >= 0) close(lock);
  }

  rocksdb::Status open(bool read_only) {
    auto options = database_options();
    options.create_if_missing = options.create_missing_column_families = !read_only;
    rocksdb::DB* opened = nullptr;
    auto status = read_only ? rocksdb::DB::OpenForReadOnly(options, folder, family_options(), &families, &opened)
                            : rocksdb::DB::Open(options, folder, family_options(), &families, &opened);
    db.reset(opened);
    if (!status.ok()) return status;
    const std::unique_ptr<rocksdb::Iterator> last(db->NewIterator({}, families[kEvents]));
    last->SeekToLast();
    if (last->Valid()) last_seq = parse_event(last->value().ToStringView()).seq();
    return last->status();
  }

  std::optional<std::string> get(std::size_t family, std::string_view key) const {
    std::string value;
    const auto status = db->Get({}, families[family], key, &value);
    if (status.IsNotFound()) return std::nullopt;
    must(status);
    return value;
  }

  void scan(std::size_t family, std::string_view prefix, const VisitRow& visit) const {
    const std::unique_ptr<rocksdb::Iterator> row(db->NewIterator({}, families[family]));
    for (row->Seek(prefix); row->Valid() && row->key().starts_with(prefix); row->Next()) {
      if (!visit(row->key().ToStringView(), row->value().ToStringView())) return;
    }
    must(row->status());
  }

  fs::path folder;
  int lock = -1;
  std::unique_ptr<rocksdb::DB> db;
  std::vector<rocksdb::ColumnFamilyHandle*> families;
  std::uint64_t last_seq = 0;
};

Journal::Journal(std::unique_ptr<Database> database) : database_(std::move(database)) {}
Journal::~Journal() = default;

Journal::Opened Journal::open(const fs::path& data_dir) {
  const auto refuse = [&](std::string_view why) {
    return std::unexpected(fmt::format("cannot use the data directory {}: {}", data_dir.string(), why));
  };
  std::error_code error;
  if (fs::create_directories(data_dir, error)) fs::permissions(data_dir, fs::perms::owner_all, error);
  if (error) return refuse(error.message());

  auto database = std::make_unique<Database>();
  database->folder = data_dir / "journal";
  database->lock = ::open((data_dir / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (database->lock < 0 || flock(database->lock, LOCK_EX | LOCK_NB) != 0) {
    return refuse(errno == EWOULDBLOCK ? "another kedge daemon is already running on it" : std::strerror(errno));
  }
  if (auto known = check_format(database->folder); !known) return std::unexpected(known.error());
  auto status = database->open(false);
  if (status.ok() && !database->get(pb::META, kFormatKey)) {
    rocksdb::WriteOptions synced;
    synced.sync = true;
    status = database->db->Put(synced, kFormatKey, std::to_string(kFormatVersion));
  }
  if (!status.ok()) return refuse(status.ToString());
  return std::unique_ptr<Journal>(new Journal(std::move(database)));
}

Journal::Opened Journal::open_read_only(const fs::path& data_dir) {
  auto database = std::make_unique<Database>();
  database->folder = data_dir / "journal";
  if (access((database->folder / "CURRENT").c_str(), R_OK) != 0) {
    return std::unexpected(fmt::format("cannot read a journal in {}: {}", data_dir.string(), std::strerror(errno)));
  }
  if (auto known = check_format(database->folder); !known) return std::unexpected(known.error());
  // A running daemon may delete a file between our listing it and opening it.
  auto status = database->open(true);
  for (int tries = 1; tries < kReadOnlyTries && !status.ok() && !database->db; ++tries) status = database->open(true);
  if (!status.ok()) {
    return std::unexpected(fmt::format("cannot read the journal in {}: {}", data_dir.string(), status.ToString()));
  }
  return std::unique_ptr<Journal>(new Journal(std::move(database)));
}

std::expected<void, std::string> Journal::append(std::uint64_t last_seq, const pb::Commit& commit) {
  const auto& families = database_->families;
  if (last_seq != database_->last_seq) {
    return std::unexpected(fmt::format("the journal ends at event {}, not {}", database_->last_seq, last_seq));
  }
  rocksdb::WriteBatch batch;
  for (const auto& event : commit.events()) {
    if (event.seq() != ++last_seq) return std::unexpected(fmt::format("event {} is out of order", event.seq()));
    batch.Put(families[kEvents], seq_key(event.seq()), event.SerializeAsString());
    batch.Put(families[kIndex], event.key() + '\0' + seq_key(event.seq()), "");
  }
  for (const auto& row : commit.rows()) {
    auto* family = families[row.table()];
    row.has_value() ? batch.Put(family, row.key(), row.value()) : batch.Delete(family, row.key());
  }
  rocksdb::WriteOptions synced;
  synced.sync = true;
  if (const auto status = database_->db->Write(synced, &batch); !status.ok()) return std::unexpected(status.ToString());
  database_->last_seq = last_seq;
  return {};
}

std::optional<std::string> Journal::get(pb::Table table, std::string_view key) const {
  return database_->get(table, key);
}

void Journal::scan(pb::Table table, std::string_view prefix, const VisitRow& visit) const {
  database_->scan(table, prefix, visit);
}

void Journal::events(const VisitEvent& visit) const {
  database_->scan(kEvents, "", [&](std::string_view, std::string_view bytes) { return visit(parse_event(bytes)); });
}

void Journal::events_of(std::string_view key, const VisitEvent& visit) const {
  const auto prefix = std::string(key) + '\0';
  database_->scan(kIndex, prefix, [&](std::string_view entry, std::string_view) {
    const auto bytes = database_->get(kEvents, entry.substr(prefix.size()));
    if (!bytes) throw DamagedStore("the journal's index names an event that is missing");
    return visit(parse_event(*bytes));
  });
}

std::uint64_t Journal::size_bytes() const {
  std::uint64_t total = 0;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(database_->folder, error)) {
    const auto size = entry.file_size(error);
    if (!error) total += size;
  }
  return total;
}

}  // namespace kedge
