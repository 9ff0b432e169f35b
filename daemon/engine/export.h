#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "daemon/engine/checkpoint.h"

// A journal, or a part of one, as JSON Lines. It holds nothing of the vault. docs/journal.md has the format.
namespace kedge {

// With `subjects`, it has only those objects, and all that their decisions looked at. The error names one that the
// journal does not know.
std::expected<void, std::string> write_export(const Tables& stored, const EventSource& events,
                                              const std::set<std::string>& subjects,
                                              const std::function<void(const std::string& line)>& print);

struct Export {
  std::set<std::string> subjects;
  State tables;  // the checkpoint and the bodies
  std::vector<pb::Event> events;
};

// The error starts with the line's number.
std::expected<std::unique_ptr<Export>, std::string> read_export(std::string_view text);

}  // namespace kedge
