#include "daemon/shell/free_memory.h"

#ifdef KEDGE_TCMALLOC
#include <gperftools/malloc_extension.h>
#endif

namespace kedge {

void return_free_memory() {
#ifdef KEDGE_TCMALLOC
  MallocExtension::instance()->MarkThreadIdle();
  MallocExtension::instance()->ReleaseFreeMemory();
#endif
}

}  // namespace kedge
