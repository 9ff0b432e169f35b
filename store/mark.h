#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace kedge {

// How far the journal is known to have come, in a file beside it. RocksDB takes a log or a manifest that was cut short
// for one that a crash interrupted, and opens without what followed.
//
// The file is synced only when it is made, and is only written as far as the disk allows: a mark that lags refuses no
// sound journal.
class Mark {
 public:
  static constexpr const char* kFile = "last-event";

  // Beside a running daemon, take it before the journal is opened.
  class Reading {
   public:
    explicit Reading(const std::filesystem::path& data_dir);
    // Says what the journal lacks of its mark, and what to do; "" if nothing. `last_seq` is the last event that it has.
    std::string loss(std::uint64_t last_seq) const;

   private:
    std::string what_is_lost(std::uint64_t last_seq) const;

    std::filesystem::path data_dir_;
    bool is_garbled_ = false;
    std::uint64_t seq_ = 0;
    std::uintmax_t manifest_bytes_ = 0;
    std::string manifest_;
  };

  // For a journal that has just been opened for writing.
  Mark(const std::filesystem::path& data_dir, std::uint64_t synced_seq);
  Mark(const Mark&) = delete;
  Mark& operator=(const Mark&) = delete;
  ~Mark();

  // Returns whether it could be written.
  bool advance(std::uint64_t synced_seq);

 private:
  int file_;
  std::string manifest_name_;
  int manifest_;
  std::int64_t manifest_bytes_ = 0;
};

}  // namespace kedge
