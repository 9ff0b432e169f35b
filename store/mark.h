#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace kedge {

// How far the journal is known to have come, in a file beside it. RocksDB takes a log or a manifest that was cut short
// for one that a crash interrupted, and opens without what followed.
//
// The file is never synced, and is only written as far as the disk allows: a mark that lags refuses no sound journal.
class Mark {
 public:
  // What the journal lacks of its mark, or "". `last_seq` is the last event that it has.
  static std::string loss_in(const std::filesystem::path& data_dir, std::uint64_t last_seq);

  // For a journal that has just been opened for writing.
  explicit Mark(const std::filesystem::path& data_dir);
  Mark(const Mark&) = delete;
  Mark& operator=(const Mark&) = delete;
  ~Mark();

  void advance(std::uint64_t synced_seq);

 private:
  int file_;
  std::string manifest_name_;
  int manifest_;
  std::int64_t manifest_bytes_ = 0;
};

}  // namespace kedge
