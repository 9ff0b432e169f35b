#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/import/kind_text.h"

// An imported file ends in a record of what the import made: a short digest of each key and each value. Whatever
// differs from that record is a person's doing.
namespace kedge::importing {

// The file of a first import.
std::string with_record(const Entry& made);

// `existing` with all that has changed between its record and `made`, but for what a person has changed too; each such
// place gets a note. `existing` has to be a text that protobuf's parser takes.
std::expected<std::string, std::string> merged(std::string_view existing, const Entry& made,
                                               std::vector<std::string>& notes);

}  // namespace kedge::importing
