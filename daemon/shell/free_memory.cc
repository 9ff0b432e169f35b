#include "daemon/shell/free_memory.h"

#ifdef KEDGE_JEMALLOC
#include <fmt/format.h>
#include <jemalloc/jemalloc.h>

// jemalloc's settings. Each arena keeps free pages of its own, and few threads allocate much. What the stages of a
// large apply leave behind would add up over the usual ten seconds. Addresses that it retained would count against
// `ulimit -v`.
const char* malloc_conf = "narenas:2,dirty_decay_ms:1000,retain:false";
#endif

namespace kedge {

void return_free_memory() {
#ifdef KEDGE_JEMALLOC
  mallctl("thread.tcache.flush", nullptr, nullptr, nullptr, 0);
  mallctl(fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL).c_str(), nullptr, nullptr, nullptr, 0);
#endif
}

}  // namespace kedge
