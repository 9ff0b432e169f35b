#pragma once

#include <expected>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "reconcilers/schema/document.h"
#include "reconcilers/schema/manifest.h"

// Reading manifests from the disk, for -f and for the folder that the daemon follows.
namespace kedge {

// The manifest files of a folder, or else the path itself. Hidden entries are left out: .git, an editor's copies, a
// Mac's ._ files. Any other entry that cannot be looked at is an error.
std::expected<std::set<std::filesystem::path>, std::string> files_in(const std::string& path);

// The documents of files, of folders with all below them, or of "-" for standard input. The error has a line for each
// file that cannot be read.
Documents read_documents(const std::vector<std::string>& paths);

// As `read_documents`, for objects that are only looked at, and so may be more.
Documents read_dumps(const std::vector<std::string>& paths);

struct CheckedDocuments {
  std::vector<Manifest> manifests;  // one for each document, unless any has an error
  json::array results;              // in the form of the daemon's
};

// Checks each by itself, and that no object is given twice. `space` may be empty, for the default one.
CheckedDocuments check_documents(const std::vector<Document>& documents, const Catalog& catalog,
                                 const std::string& space);

struct ProblemLines {
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
};

// The problems in the daemon's `results`, one for each document, at their files and lines.
ProblemLines locate_problems(const std::vector<Document>& documents, const json::array& results);

// As one text, with a count in place of those that are too many to show.
std::string first_problems(std::vector<std::string> lines);

}  // namespace kedge
