#include "store/backup_file.h"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <rocksdb/db.h>
#include <unistd.h>
#include <zlib.h>

#include <charconv>
#include <cstring>
#include <functional>
#include <memory>
#include <vector>

#include "store/database.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;
using Done = std::expected<void, std::string>;

// After this line come records: a tag, and two strings with their lengths. gzip's checksum covers them all.
constexpr std::string_view kFirstLine = "kedge backup 1\n";
enum class Tag : char { kTime = 't', kFamily = 'f', kRow = 'r', kEnd = 'e' };

constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
constexpr std::size_t kUnpackBufferBytes = std::size_t{16} << 20;

using Gzip = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

struct Rocks {
  ~Rocks() {
    for (auto* family : families) db->DestroyColumnFamilyHandle(family);
  }
  std::unique_ptr<rocksdb::DB> db;
  std::vector<rocksdb::ColumnFamilyHandle*> families;
};

std::expected<std::unique_ptr<Rocks>, std::string> still_view_of(const fs::path& folder) {
  rocksdb::DBOptions options;
  options.max_file_opening_threads = 1;
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  rocksdb::Status status;
  std::unique_ptr<Rocks> view;
  const bool is_still = read_still(folder, [&] {
    view = std::make_unique<Rocks>();
    std::vector<std::string> names;
    status = rocksdb::DB::ListColumnFamilies(options, folder, &names);
    std::vector<rocksdb::ColumnFamilyDescriptor> families;
    families.reserve(names.size());
    for (const auto& name : names) families.emplace_back(name, rocksdb::ColumnFamilyOptions());
    rocksdb::DB* opened = nullptr;
    if (status.ok()) status = rocksdb::DB::OpenForReadOnly(options, folder, families, &view->families, &opened);
    view->db.reset(opened);
  });
  if (is_still && status.ok()) return view;
  return std::unexpected(fmt::format("cannot read the journal in {}: {}", folder.parent_path().string(),
                                     is_still ? status.ToString() : "its files keep changing; try again"));
}

// gzip keeps an error until the file is closed.
void put_record(gzFile out, Tag tag, std::string_view key, std::string_view value = {}) {
  gzputc(out, static_cast<char>(tag));
  for (const auto text : {key, value}) {
    const std::uint32_t size = htobe32(text.size());
    gzfwrite(&size, sizeof size, 1, out);
    gzfwrite(text.data(), 1, text.size(), out);
  }
}

// In pieces, since a damaged length may be of any size.
bool take_bytes(gzFile in, std::size_t size, std::string& text) {
  for (text.clear(); text.size() < size;) {
    const auto piece = std::min(size - text.size(), kPieceBytes);
    text.resize(text.size() + piece);
    if (gzfread(&text[text.size() - piece], 1, piece, in) != piece) return false;
  }
  return true;
}

bool take_string(gzFile in, std::string& text) {
  std::uint32_t size = 0;
  return gzfread(&size, sizeof size, 1, in) == 1 && take_bytes(in, be32toh(size), text);
}

Done read_records(const fs::path& file,
                  const std::function<rocksdb::Status(Tag, const std::string&, const std::string&)>& visit) {
  const auto refuse = [&](std::string_view why) { return std::unexpected(fmt::format("{}: {}", file.string(), why)); };
  const Gzip in(gzopen(file.c_str(), "rbe"), gzclose);
  if (!in) return refuse(std::strerror(errno));
  std::string key;
  std::string value;
  if (gzdirect(in.get()) != 0 || (take_bytes(in.get(), kFirstLine.size(), key) && key != kFirstLine))
    return refuse("it is not a file that this version of `kedge backup` writes");
  bool has_ended = false;
  for (int tag = 0; (tag = gzgetc(in.get())) != -1;) {
    has_ended = false;
    if (!take_string(in.get(), key) || !take_string(in.get(), value)) break;
    has_ended = static_cast<Tag>(tag) == Tag::kEnd;
    if (const auto status = visit(static_cast<Tag>(tag), key, value); !status.ok())
      return refuse("it cannot be unpacked: " + status.ToString());
  }
  int error = Z_OK;
  gzerror(in.get(), &error);
  if (error == Z_ERRNO) return refuse(std::strerror(errno));
  if (error == Z_OK && has_ended) return {};
  return refuse(error == Z_BUF_ERROR ? "the backup is cut off; use a whole copy of it, or another"
                                     : "the backup is damaged; use a sound copy of it, or another");
}

}  // namespace

Done pack_journal(const fs::path& folder, const fs::path& file, std::int64_t now_ms) {
  const auto view = still_view_of(folder);
  if (!view) return std::unexpected(view.error());
  const auto cannot_write = [] { return std::unexpected(fmt::format("cannot write it: {}", std::strerror(errno))); };
  const int descriptor = ::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  const Gzip out(gzdopen(descriptor, "wb1"), gzclose);
  if (!out) return cannot_write();
  gzfwrite(kFirstLine.data(), 1, kFirstLine.size(), out.get());
  put_record(out.get(), Tag::kTime, std::to_string(now_ms));
  rocksdb::ReadOptions once;
  once.fill_cache = false;
  for (auto* family : (*view)->families) {
    put_record(out.get(), Tag::kFamily, family->GetName());
    const std::unique_ptr<rocksdb::Iterator> row((*view)->db->NewIterator(once, family));
    for (row->SeekToFirst(); row->Valid(); row->Next())
      put_record(out.get(), Tag::kRow, row->key().ToStringView(), row->value().ToStringView());
    if (!row->status().ok()) return std::unexpected("the journal cannot be read: " + row->status().ToString());
  }
  put_record(out.get(), Tag::kEnd, {});
  if (gzflush(out.get(), Z_FINISH) != Z_OK || fsync(descriptor) != 0) return cannot_write();
  return {};
}

std::expected<std::int64_t, std::string> unpack_journal(const fs::path& file, const fs::path& folder) {
  // The checksum is at the end, and nothing of a damaged file is to reach RocksDB.
  if (auto sound = read_records(file, [](auto&&...) { return rocksdb::Status(); }); !sound)
    return std::unexpected(sound.error());
  rocksdb::Options options;
  options.info_log = no_log();
  options.create_if_missing = true;
  options.allow_fallocate = false;
  options.db_write_buffer_size = kUnpackBufferBytes;
  options.compression = rocksdb::kLZ4Compression;
  rocksdb::DB* opened = nullptr;
  if (const auto status = rocksdb::DB::Open(options, folder, &opened); !status.ok())
    return std::unexpected(status.ToString());
  Rocks rocks{.db = std::unique_ptr<rocksdb::DB>(opened)};
  rocksdb::WriteOptions unlogged;
  unlogged.disableWAL = true;
  auto* family = opened->DefaultColumnFamily();
  std::int64_t time_ms = 0;
  const auto loaded = read_records(file, [&](Tag tag, const std::string& key, const std::string& value) {
    if (tag == Tag::kRow) return opened->Put(unlogged, family, key, value);
    if (tag == Tag::kTime) std::from_chars(key.data(), key.data() + key.size(), time_ms);
    auto status = opened->Flush({}, family);
    family = opened->DefaultColumnFamily();
    if (!status.ok() || tag != Tag::kFamily || key == rocksdb::kDefaultColumnFamilyName) return status;
    status = opened->CreateColumnFamily(options, key, &family);
    if (status.ok()) rocks.families.push_back(family);
    return status;
  });
  if (!loaded) return std::unexpected(loaded.error());
  return time_ms;
}

}  // namespace kedge
