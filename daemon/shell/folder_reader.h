#pragma once

#include <chrono>
#include <expected>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/shell/open_files.h"
#include "reconcilers/core/folder.h"
#include "reconcilers/schema/document.h"

namespace kedge {

// A file's name need not be UTF-8, as text in the journal and in JSON must be.
std::string name_as_text(std::string_view name);

// A folder that stood still, and whose manifests are each valid.
struct FolderContent {
  std::vector<Document> documents;
  std::vector<FolderEntry> entries;  // one for each document
  std::vector<std::string> warnings;
  std::set<std::string> left_out_keys;
  std::vector<std::string> left_out;  // a line for each, with its place and the reason
  std::string revision;
  std::size_t files = 0;
};

// Looks at a folder again and again, and reads it when it has changed and come to rest. It blocks, so it has a thread
// of its own. It asks the disk each time rather than rely on notices, which a swapped link or a mount does not send.
class FolderReader {
 public:
  using Duration = std::chrono::steady_clock::duration;

  struct Wish {
    Duration settle{};     // how long the folder must have stood still
    bool again = false;    // Read it even if it has not changed.
    bool at_once = false;  // That, and a person vouches that it is complete.
    bool skip_unsupported = false;
  };

  struct Look {
    // Nothing while there is no news. The error has a line for each fault.
    std::optional<std::expected<FolderContent, std::string>> found;
    Duration scan_time{};
  };

  FolderReader(std::filesystem::path folder, const Catalog& catalog, Seal seal)
      : folder_(std::move(folder)), catalog_(catalog), seal_(std::move(seal)) {}

  Look look(const Wish& wish);

 private:
  using Time = std::chrono::steady_clock::time_point;
  struct Scan;

  Scan scan() const;
  std::string unfinished(const Scan& scan);
  std::expected<FolderContent, std::string> read(const Scan& scan, const Wish& wish) const;
  std::optional<std::expected<FolderContent, std::string>> news(const Scan& scan, const Wish& wish);

  std::filesystem::path folder_;
  const Catalog& catalog_;
  Seal seal_;
  OpenFiles open_files_;

  std::string seen_;  // the stamp at the last look
  std::string read_;  // and at the last read
  Time still_since_;
  std::optional<Time> restless_since_;
  std::optional<Time> unfinished_since_;
};

}  // namespace kedge
