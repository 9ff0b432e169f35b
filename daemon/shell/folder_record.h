#pragma once

#include <string>

#include "daemon/engine/engine.h"
#include "reconcilers/core/folder.h"

namespace kedge {

// What the daemon knows of its folder beyond the objects. It is one row, committed with the events that it tells of.
struct FolderRecord {
  // Of a stored one that is of another folder, it keeps only what was deleted by hand.
  static FolderRecord load(const State& state, const std::string& folder);
  // Commits nothing if the stored one is the same.
  void save(Engine& engine) const;

  // The part of GET /kedge/v1/folder that outlasts a restart.
  json::object view() const;

  std::string folder;
  FolderMemory memory;

  // Of the last set that was taken.
  std::int64_t taken_ms = 0;
  std::string revision;
  std::size_t files = 0;
  std::size_t objects = 0;
  std::size_t known_kinds = 0;
};

}  // namespace kedge
