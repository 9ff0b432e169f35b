#pragma once

#include <cstdint>
#include <expected>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "proto/state.pb.h"

namespace kedge {

// A read that the disk could not serve. It is thrown, so that no caller can take it for "not there".
class DamagedStore : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The events, and the state that they lead to, in one RocksDB. One thread may append while others read.
class Journal {
 public:
  static constexpr int kFormatVersion = 1;

  using Opened = std::expected<std::unique_ptr<Journal>, std::string>;
  // A visitor returns whether to go on.
  using VisitRow = std::function<bool(std::string_view key, std::string_view value)>;
  using VisitEvent = std::function<bool(const pb::Event&)>;

  // Makes the directory if need be, and holds it against a second daemon.
  static Opened open(const std::filesystem::path& data_dir);
  // The journal as it is at this moment. It changes no file, and works beside a running daemon.
  static Opened open_read_only(const std::filesystem::path& data_dir);

  ~Journal();

  // Stores all of the commit or none, and returns once it is synced. Its events must follow `last_seq` with no gap.
  std::expected<void, std::string> append(std::uint64_t last_seq, const pb::Commit& commit);

  std::optional<std::string> get(pb::Table table, std::string_view key) const;
  void scan(pb::Table table, std::string_view prefix, const VisitRow& visit) const;

  // Oldest first.
  void events(const VisitEvent& visit) const;
  void events_of(std::string_view key, const VisitEvent& visit) const;

  std::uint64_t size_bytes() const;

 private:
  struct Database;
  explicit Journal(std::unique_ptr<Database> database);

  std::unique_ptr<Database> database_;
};

}  // namespace kedge
