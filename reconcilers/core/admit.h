#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "proto/event.pb.h"
#include "reconcilers/core/object.h"
#include "reconcilers/schema/manifest.h"

namespace kedge {

// A change of the desired state, which is stored whole or not at all.
struct Submission {
  std::string caller;
  std::vector<Manifest> manifests;
  std::vector<Key> deletions;
  bool rebase = false;
  bool abandon = false;
  bool recheck = false;         // Even what is ready and unchanged is read again.
  bool only_hand_over = false;  // A deletion is refused unless one of the manifests takes over its resource.
  // The manifests are taken to have been applied, and to have held, some time ago: `plan --base`.
  bool as_past = false;
  std::vector<Key> stored;  // Only for a plan: objects to be shown as they are stored.

  // These go by the key of a manifest or a deletion. A manifest with no source takes its object out of its folder. One
  // with no managers keeps those that are stored only if it changes nothing.
  std::map<std::string, pb::Source> sources;
  std::map<std::string, std::string> managers;

  std::vector<Key> syncs;    // objects to be read again now
  bool as_enforced = false;  // Only for a plan: as if no mode held a write back.
};

// What became, or would become, of one manifest or deletion.
struct Verdict {
  enum class Result { kCreated, kConfigured, kUnchanged, kDeleting, kHandedOver, kNotFound };
  Key key;
  Result result = Result::kUnchanged;
  Problems problems;
};

struct Admission {
  std::vector<Verdict> verdicts;  // for the manifests, and then the deletions
  PackedEvents events;            // without their numbers and times
  ChangedRows bodies;

  bool is_refused() const;
};

// Gives a secret's reference in the vault. With no value, it makes up a password.
using Seal = std::function<std::string(std::optional<std::string_view> value)>;

// Holds a submission against the objects that there are, and gives the events for it. It changes nothing.
Admission admit(const World& world, Submission submission, const Seal& seal, std::int64_t now_ms);

// Why the daemon cannot go on under other settings or kinds than it had: one line for each object that stands in the
// way.
std::vector<std::string> check_start(const World& before, const World& after);

}  // namespace kedge
