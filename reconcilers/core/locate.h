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
};

// What the reads say of a resource.
struct Sighting {
  enum class Result { kUnread, kUnknown, kAbsent, kPresent };
  Result result = Result::kUnread;
  Read first;  // the read with which a new look begins
  Read next;   // if unread

  Fault fault;  // if unknown
  std::uint32_t failures = 0;

  Identity identity;  // if present
  json::object resource;

  std::int64_t began_ms = 0;  // when the first of its reads was sent
  std::int64_t ended_ms = 0;
  std::uint64_t seq = 0;
};

Sighting locate(const State& state, const Object& object, const Search& search, ProjectNumbers& numbers);

// The state of the lookup that `numbers` wants: unread or unknown.
Sighting look_up(const State& state, const Object& object, const Read& lookup, std::uint64_t after_seq);

}  // namespace kedge
