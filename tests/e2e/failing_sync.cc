// Takes the place of the C library's syncs in kedge-unsynced. They fail while the file $KEDGE_FAIL_SYNC exists, with
// all that was written left in the page cache.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace {

int sync_unless_failing(long call, int file) {
  const char* flag = std::getenv("KEDGE_FAIL_SYNC");
  if (flag == nullptr || access(flag, F_OK) != 0) return static_cast<int>(syscall(call, file));
  errno = EIO;
  return -1;
}

}  // namespace

extern "C" int fsync(int file) { return sync_unless_failing(SYS_fsync, file); }
extern "C" int fdatasync(int file) { return sync_unless_failing(SYS_fdatasync, file); }
