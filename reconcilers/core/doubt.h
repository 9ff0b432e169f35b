#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "reconcilers/schema/json.h"
#include "reconcilers/schema/kind.h"

namespace kedge {

// How long a write may take to reach the API and show in its reads.
std::int64_t stale_read_ms(const Kind& kind);

// Writes that got no answer, and that no read has shown. They may yet land, also after a later write. It is kept in the
// notes, since an object remembers only its last write.
struct Doubt {
  std::uint64_t first_seq = 0;  // of the earliest of them
  std::int64_t time_ms = 0;     // when we last heard of the latest
  std::string digest;           // of the latest, in hex
  bool creates = false;         // One is a create, and the resource has not been seen since.

  std::int64_t renewals = 0;  // how often its time has begun again

  // Takes it out of the notes.
  static std::optional<Doubt> take_from(json::object& notes);
  void put_in(json::object& notes) const;

  // By then they have reached the API, or never will.
  std::int64_t arrived_ms(const Kind& kind) const;
  // By then any operation that they started has ended, or shows.
  std::int64_t ended_ms(const Kind& kind) const;
};

}  // namespace kedge
