#pragma once

#include <expected>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/json.h"

namespace kedge {

// One value of a YAML or JSON file, and where its parts stand.
struct Document {
  json::value value;
  std::string file;
  std::map<std::string, int, std::less<>> lines;  // by path; "" is the document itself

  // "file:line" of the path, or of the nearest thing that holds it.
  std::string locate(std::string_view path) const;
};

// An error reads "file:line: what is wrong".
using Documents = std::expected<std::vector<Document>, std::string>;

// Noting every line takes most of the time that reading takes.
enum class Lines { kOfAllValues, kOfObjects };

// Scalars get their types as kubectl gives them, so an unquoted `no` is false. Empty documents are left out.
Documents read_yaml(std::string_view text, const std::string& file, Lines lines = Lines::kOfAllValues);
Documents read_json(std::string_view text, const std::string& file, Lines lines = Lines::kOfAllValues);

// Reads JSON if the file's name ends in .json and YAML otherwise, and gives each item of a `List` as a document.
Documents read_manifests(std::string_view text, const std::string& file);

// The same for all the objects of a cluster. The text may be larger, and if it is large only objects have lines.
Documents read_dump(std::string_view text, const std::string& file);

// Block-style YAML that read_yaml reads back as the same value.
std::string write_yaml(const json::value& value);

}  // namespace kedge
