#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reconcilers/core/fault.h"
#include "reconcilers/core/identity.h"
#include "reconcilers/core/step.h"

namespace kedge {

// Project ids and their numbers. An API may answer with either, whichever was sent.
class ProjectNumbers {
 public:
  ProjectNumbers(const State& state, const pb::ObjectState& object) : state_(state), object_(object) {}

  // Where it takes a lookup to tell, this says yes and notes the lookup in `wanted`.
  bool same(const std::string& a, const std::string& b);
  // The same for two names that may hold a project, as in projects/NUMBER/topics/t.
  bool same_name(std::string_view a, std::string_view b);

  const std::optional<Read>& wanted() const { return wanted_; }

 private:
  const State& state_;
  const pb::ObjectState& object_;
  std::optional<Read> wanted_;
};

// What to look for.
struct Search {
  std::vector<Identity> places;  // The first is where it should be.
  json::object unique;           // if it may go by another name: the values that tell it
  std::uint64_t after_seq = 0;   // Older answers do not count.
  bool keeps_id = false;         // One with those values and another id is someone else's.
};

// What the reads say of a resource.
struct Sighting {
  enum class Result { kUnread, kUnknown, kAbsent, kPresent };
  Result result = Result::kUnread;
  Read first;  // the read with which a new look begins
  Read next;   // if unread

  Fault fault;  // if unknown
  std::uint32_t failures = 0;
  std::optional<Obstacle> obstacle;  // if unknown for a reason that is no failure

  Identity identity;  // if present
  json::object resource;

  std::int64_t began_ms = 0;  // when the first of its reads was sent
  std::int64_t ended_ms = 0;
  std::int64_t longest_gap_ms = 0;  // from one answer to the sending of the next read
  std::uint64_t seq = 0;
  std::uint32_t reads = 0;
};

// A series of reads. Each counts only if it is newer than the one before, so that a look is made of one moment.
class Look {
 public:
  Look(const State& state, const Object& object, std::uint64_t after_seq);

  // The answer's body. Without one, the sighting says why: unread, unknown or absent; what was found before stays in
  // it. Each read of a look needs a slot of its own.
  std::optional<json::object> fetch(Read read);
  // Every page of a listing, as one body whose lists are joined. It is absent only if its parent is.
  std::optional<json::object> fetch_all(const std::string& slot, const std::string& url);

  void found(Identity identity, json::object resource);
  void absent() { sighting.result = Sighting::Result::kAbsent; }
  std::nullopt_t unknown(std::string why);
  // It cannot be read for now, as with the users of a stopped database. It is looked for again in a while.
  void wait(Obstacle obstacle);

  const Object& object() const { return object_; }
  bool is_present() const { return sighting.result == Sighting::Result::kPresent; }
  bool is_absent() const { return sighting.result == Sighting::Result::kAbsent; }

  Sighting sighting;

 private:
  const State& state_;
  const Object& object_;
};

bool has_unique_values(const Kind& kind, const json::object& item, const Search& search, ProjectNumbers& numbers);
bool is_tombstone(const Kind& kind, const json::object& resource);

// By the kind's `get`, or else its listings.
void locate(Look& look, const Kind& kind, const Search& search, ProjectNumbers& numbers);

// The state of the lookup that `numbers` wants: unread or unknown.
Sighting look_up(const State& state, const Object& object, const Read& lookup, std::uint64_t after_seq);

}  // namespace kedge
