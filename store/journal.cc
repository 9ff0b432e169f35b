#include "store/journal.h"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "store/batch.h"
#include "store/chain.h"
#include "store/database.h"
#include "store/mark.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;
using Done = std::expected<void, std::string>;
using Looked = std::expected<std::unique_ptr<Database>, std::string>;

constexpr const char* kFolder = "journal";
constexpr std::string_view kFormatKey = "format";
constexpr std::string_view kLinkKey = "chain";
constexpr std::size_t kBytesBesideEvent = 128;  // as a rule: its key, its link and its entry in the index
constexpr std::size_t kBytesWorthShedding = std::size_t{4} << 20;
constexpr std::size_t kProbeBytes = std::size_t{1} << 20;

std::string seq_key(std::uint64_t seq) {
  const auto bytes = std::bit_cast<std::array<char, sizeof seq>>(htobe64(seq));
  return {bytes.begin(), bytes.end()};
}

std::string index_key(const pb::Event& event) { return event.key() + '\0' + seq_key(event.seq()); }

pb::Event parse_event(std::string_view bytes) {
  pb::Event event;
  if (!event.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw DamagedStore("the journal holds an event that cannot be read");
  }
  return event;
}

std::uint64_t last_seq_in(const Database& database) {
  const auto last = database.get(Database::kEvents, database.last_key(Database::kEvents));
  return last ? parse_event(*last).seq() : 0;
}

int open_own(const fs::path& file, int flags = 0) {
  return ::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
}

std::size_t bytes_of(const Commit& commit) {
  std::size_t bytes = 0;
  for (const auto& event : commit.events.bytes()) bytes += kBytesBesideEvent + event.size();
  for (const auto& rows : *commit.rows) {
    for (const auto& [key, value] : rows) bytes += key.size() + (value ? value->size() : 0);
  }
  return bytes;
}

// Opens it without changing a file.
Looked look_at(const fs::path& data_dir) {
  const Mark::Reading mark(data_dir);
  Looked database;
  if (!read_still(data_dir / kFolder, [&] { database = Database::open(data_dir / kFolder, true); }))
    database = std::unexpected("its files keep changing");
  if (!database) {
    return std::unexpected(fmt::format("cannot read the journal in {}: {}; if it is damaged, restore a backup",
                                       data_dir.string(), database.error()));
  }
  const auto text = (*database)->get(pb::META, kFormatKey).value_or("1");
  int version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  if (version < 1 || version > Journal::kFormatVersion) {
    return std::unexpected(
        fmt::format("{} was written by a newer kedge (format {}; this one reads up to {}): upgrade kedge",
                    data_dir.string(), text, Journal::kFormatVersion));
  }
  if (auto loss = mark.loss(last_seq_in(**database)); !loss.empty()) return std::unexpected(std::move(loss));
  return database;
}

// Of the files with that ending, or of all.
std::uint64_t bytes_in(const fs::path& folder, std::string_view ending) {
  std::uint64_t total = 0;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const auto size = entry.file_size(error);
    if (!error && entry.path().native().ends_with(ending)) total += size;
  }
  return total;
}

// Before it is opened for writing, which would clear away what is left of a damaged one. Gives null if it is new.
Looked look_before_writing(const fs::path& data_dir) {
  const auto folder = data_dir / kFolder;
  if (access((folder / "CURRENT").c_str(), F_OK) == 0 || bytes_in(folder, ".sst") + bytes_in(folder, ".log") > 0)
    return look_at(data_dir);
  if (auto loss = Mark::Reading(data_dir).loss(0); !loss.empty()) return std::unexpected(std::move(loss));
  return nullptr;
}

Done probe_room(const fs::path& file) {
  const int probe = open_own(file, O_TRUNC);
  const std::string bytes(kProbeBytes, 'k');
  // A short write sets no error.
  errno = probe < 0 ? errno : ENOSPC;
  const bool fits = probe >= 0 && write(probe, bytes.data(), bytes.size()) == std::ssize(bytes) && fsync(probe) == 0;
  auto result = fits ? Done() : std::unexpected(std::strerror(errno));
  if (probe >= 0) close(probe);
  unlink(file.c_str());
  return result;
}

}  // namespace

Journal::Journal(fs::path data_dir) : data_dir_(std::move(data_dir)) {}

Journal::~Journal() {
  database_.reset();
  if (lock_ >= 0) close(lock_);
}

Journal::Opened Journal::open(const fs::path& data_dir, const Check& check) {
  const auto refuse = [&](std::string_view why) {
    return std::unexpected(fmt::format("cannot use the data directory {}: {}", data_dir.string(), why));
  };
  std::error_code error;
  if (fs::create_directories(data_dir, error)) fs::permissions(data_dir, fs::perms::owner_all, error);
  if (error) return refuse(error.message());

  std::unique_ptr<Journal> journal(new Journal(data_dir));
  journal->lock_ = open_own(data_dir / "lock");
  if (journal->lock_ < 0 || flock(journal->lock_, LOCK_EX | LOCK_NB) != 0) {
    return refuse(errno == EWOULDBLOCK ? "another kedge daemon is already running on it" : std::strerror(errno));
  }
  auto stored = look_before_writing(data_dir);
  if (!stored) return std::unexpected(stored.error());
  journal->database_ = std::move(*stored);
  if (auto fits = journal->database_ && check ? check(*journal) : Done(); !fits) return std::unexpected(fits.error());
  journal->database_.reset();
  if (auto opened = journal->open_to_write(); !opened) return refuse(opened.error());
  return journal;
}

Journal::Opened Journal::open_read_only(const fs::path& data_dir) {
  if (access((data_dir / kFolder / "CURRENT").c_str(), R_OK) != 0) {
    return std::unexpected(fmt::format("cannot read a journal in {}: {}", data_dir.string(), std::strerror(errno)));
  }
  auto database = look_at(data_dir);
  if (!database) return std::unexpected(database.error());
  std::unique_ptr<Journal> journal(new Journal(data_dir));
  journal->database_ = std::move(*database);
  return journal;
}

Done Journal::open_to_write() {
  auto database = Database::open(data_dir_ / kFolder, false);
  if (!database) return std::unexpected(database.error());
  database_ = std::move(*database);
  Batch::clear_leftovers(*database_);
  last_seq_ = last_seq_in(*database_);
  if (pb::Checkpoint checkpoint; checkpoint.ParseFromString(get(pb::META, kCheckpointRow).value_or("")))
    dropped_seq_ = checkpoint.seq();
  mark_ = std::make_unique<Mark>(data_dir_, last_seq_);
  if (const auto link = last_link()) {
    link_ = *link;
    return {};
  }
  // A new journal, or one of format 1. Its events stay as they are, and the chain goes on from them.
  link_.clear();
  events([&](const pb::Event& event) { return !(link_ = next_link(link_, event)).empty(); });
  Batch batch(*database_, 0);
  batch.put(pb::META, {{std::string(kFormatKey), std::to_string(kFormatVersion)}, {std::string(kLinkKey), link_}});
  return batch.write();
}

Done Journal::has_room() const {
  // To open it is to turn its log into tables, and a try that fails leaves them behind.
  const auto needed = bytes_in(data_dir_ / kFolder, ".log") + kProbeBytes;
  std::error_code error;
  if (fs::space(data_dir_, error).available < needed)
    return std::unexpected(fmt::format("its disk needs {} MiB of free space", (needed >> 20) + 1));
  return probe_room(data_dir_ / ".probe");
}

Done Journal::reopen() {
  database_->must_be_sound();
  database_.reset();
  if (auto whole = look_before_writing(data_dir_); !whole) throw DamagedStore(whole.error());
  auto opened = open_to_write();
  if (!database_) {
    auto readable = look_at(data_dir_);
    if (!readable) throw DamagedStore(readable.error());
    database_ = std::move(*readable);
  }
  return opened;
}

Done Journal::append(std::uint64_t last_seq, const Commit& commit) {
  if (last_seq != last_seq_) {
    return std::unexpected(fmt::format("the journal ends at event {}, not {}", last_seq_, last_seq));
  }
  Batch batch(*database_, bytes_of(commit));
  ChangedRows index;
  if (commit.drop_through_seq != 0) {
    if (commit.drop_through_seq >= last_seq_) return std::unexpected("the journal's last event cannot be dropped");
    const auto drop = [&](const pb::Event& event) {
      if (event.seq() > commit.drop_through_seq) return false;
      batch.put(Database::kEvents, seq_key(event.seq()), std::nullopt);
      index.emplace(index_key(event), std::nullopt);
      return true;
    };
    events(drop, dropped_seq_ + 1);
  }
  auto link = link_;
  for (pb::Event event; const auto& bytes : commit.events.bytes()) {
    if (!event.ParseFromString(bytes))
      return std::unexpected(fmt::format("event {} could not be read back", last_seq + 1));
    if (event.seq() != ++last_seq) return std::unexpected(fmt::format("event {} is out of order", event.seq()));
    batch.put(Database::kEvents, seq_key(event.seq()), chained(bytes, link));
    // No object's history shows a listing, and each would have to pass over them all.
    if (!event.has_listed()) index.emplace(index_key(event), "");
  }
  batch.put(Database::kIndex, std::exchange(index, {}));
  auto meta = commit.rows->at(pb::META);
  meta.insert_or_assign(std::string(kLinkKey), link);
  for (std::size_t table = 0; table < commit.rows->size(); ++table)
    batch.put(table, table == pb::META ? meta : commit.rows->at(table));
  if (auto written = batch.write(); !written) return written;
  last_seq_ = last_seq;
  link_ = std::move(link);
  dropped_seq_ = std::max(dropped_seq_.load(), commit.drop_through_seq);
  mark_->advance(last_seq);
  return {};
}

void Journal::shed() {
  if (database_->unflushed_bytes() > kBytesWorthShedding) database_->flush();
}

void Journal::reclaim(bool with_history, std::atomic<bool>& cancelled) {
  database_->flush();
  database_->compact(pb::VAULT, "", cancelled);
  const auto dropped_seq = dropped_seq_.load();
  if (!with_history || std::exchange(reclaimed_seq_, dropped_seq) == dropped_seq) return;
  database_->compact(Database::kEvents, seq_key(dropped_seq), cancelled);
  for (const auto family : {std::size_t{pb::BODIES}, std::size_t{pb::CHECKPOINT}, Database::kIndex})
    database_->compact(family, "", cancelled);
}

std::optional<std::string> Journal::get(pb::Table table, std::string_view key) const {
  return database_->get(table, key);
}

void Journal::scan(pb::Table table, std::string_view prefix, const VisitRow& visit) const {
  database_->scan(table, prefix, prefix, visit);
}

void Journal::events(const VisitEvent& visit, std::uint64_t first_seq) const {
  database_->scan(Database::kEvents, "", seq_key(first_seq),
                  [&](std::string_view, std::string_view bytes) { return visit(parse_event(bytes)); });
}

void Journal::events_of(std::string_view key, const VisitEvent& visit) const {
  const auto prefix = std::string(key) + '\0';
  database_->scan(Database::kIndex, prefix, prefix, [&](std::string_view entry, std::string_view) {
    if (const auto bytes = database_->get(Database::kEvents, entry.substr(prefix.size())))
      return visit(parse_event(*bytes));
    // Retention may have dropped both since the scan began.
    if (database_->get(Database::kIndex, entry))
      throw DamagedStore("the journal's index names an event that is missing");
    return true;
  });
}

std::optional<std::string> Journal::last_link() const { return database_->get(pb::META, kLinkKey); }

void Journal::read_every_row() const {
  for (std::size_t family = 0; family < Database::kFamilies; ++family)
    database_->scan(family, "", "", [](std::string_view, std::string_view) { return true; });
}

std::uint64_t Journal::size_bytes() const { return bytes_in(data_dir_ / kFolder, ""); }
std::uint64_t Journal::table_bytes() const { return bytes_in(data_dir_ / kFolder, ".sst"); }

}  // namespace kedge
