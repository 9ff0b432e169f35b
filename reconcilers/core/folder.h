#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reconcilers/core/admit.h"

// What to apply and what to prune, given what a followed folder holds. docs/folder.md gives the rules.
namespace kedge {

inline constexpr std::int64_t kPruneWindowMs = 86'400'000;

struct FolderEntry {
  Manifest manifest;
  std::string file;       // below the folder
  std::string body_hash;  // from `body_hash_of`; it saves loading the stored manifest
};

// An object whose manifest has left the folder, and which is not deleted.
struct Leftover {
  enum class Hold { kNoPruning, kOwn, kMass };
  Hold hold = Hold::kOwn;
  std::string why;
  std::string file;
};

// What one round must know of those before it, a restart between them or not.
struct FolderMemory {
  std::map<std::string, Leftover> leftovers;
  std::map<std::int64_t, std::size_t> pruned;  // how many went with no consent, by time
  // Precious objects that a person deleted while the folder held them, with the kedge/recreate that they had.
  std::map<std::string, std::string> deleted;
};

// The hash under which its manifest would be stored.
std::string body_hash_of(Manifest manifest, const Seal& seal);

struct FolderChanges {
  Submission submission;             // what differs, and the objects that hand their resources over
  std::vector<std::size_t> entries;  // where each of its manifests stood
  std::vector<Verdict> refusal;      // If there is one, the submission must not be made.
  std::set<std::string> gone;        // the folder's other objects that it no longer holds
  std::size_t objects_before = 0;
  bool is_partial = false;                     // Some of its manifests are left out.
  std::map<std::string, std::string> deleted;  // what still holds of the memory's
};

// `origin` names the folder and its revision. `left_out` has the keys of the manifests that it holds besides
// `entries`. `seal` must store nothing.
FolderChanges changes_for(const World& world, const pb::Source& origin, std::vector<FolderEntry> entries,
                          const std::set<std::string>& left_out, const FolderMemory& memory, const Seal& seal,
                          std::int64_t now_ms);

struct PruneRules {
  bool enabled = false;
  int percent = 30;  // of the folder's objects, which may go within kPruneWindowMs with no consent
};

struct Pruning {
  std::vector<std::string> deletions;
  FolderMemory memory;
};

// `world` has taken in the submission of `changes`.
Pruning decide_pruning(const World& world, const FolderChanges& changes, const PruneRules& rules,
                       const std::set<std::string>& consented, FolderMemory memory, std::int64_t now_ms);

}  // namespace kedge
