#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "daemon/shell/manifest_files.h"
#include "reconcilers/schema/manifest.h"

namespace kedge {

// The documents of what -f names: files, folders with all below them, or "-" for standard input.
class Sources {
 public:
  // The error has a line for each file that cannot be read.
  static std::expected<Sources, std::string> read(const std::vector<std::string>& paths, bool skip_unsupported = false);

  const std::vector<Document>& documents() const { return documents_; }

  // Checks each by itself, and prints what is wrong and what is left out. Gives nothing if anything is an error.
  std::optional<std::vector<Manifest>> validated(const Catalog& catalog, const std::string& space) const;

  // Drops the documents in the daemon's `leftOut`, which its `results` do not count, and prints why.
  void leave_out(const json::array& left_out);

  // Prints the problems in the daemon's `results`, one for each document, at their files and lines.
  void print_problems(const json::array& results) const;

 private:
  std::optional<std::vector<Manifest>> checked(const Catalog& catalog, const std::string& space) const;

  std::vector<Document> documents_;
  bool skips_unsupported_ = false;
};

}  // namespace kedge
