#include "store/sync.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace kedge {

bool sync_path(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool is_synced = fsync(descriptor) == 0;
  const int error = errno;
  close(descriptor);
  errno = error;
  return is_synced;
}

}  // namespace kedge
