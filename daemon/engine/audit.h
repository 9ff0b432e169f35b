#pragma once

#include <cstdint>
#include <string>

#include "store/journal.h"

namespace kedge {

// What `kedge journal verify` finds.
struct Audit {
  std::uint64_t first_seq = 0;
  std::uint64_t last_seq = 0;  // up to which all is well
  std::string link;            // the chain's hash at that event
  bool is_chained = false;     // A journal of format 1 has no hashes to compare.
  std::string fault;           // the first one, or ""
};

// Reads every row. Checks the checkpoint, the hash chain from there to the head, and each body that they name.
Audit audit(const Journal& journal);

}  // namespace kedge
