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
  static std::expected<Sources, std::string> read(const std::vector<std::string>& paths);

  const std::vector<Document>& documents() const { return documents_; }

  // Checks each by itself, and prints what is wrong. Gives nothing if anything is an error.
  std::optional<std::vector<Manifest>> validated(const Catalog& catalog, const std::string& space) const;

  // Prints the problems in the daemon's `results`, one for each document, at their files and lines.
  void print_problems(const json::array& results) const;

 private:
  std::vector<Document> documents_;
};

}  // namespace kedge
