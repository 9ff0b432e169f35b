#include "daemon/shell/open_files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstring>

namespace kedge {
namespace {

namespace fs = std::filesystem;

// A network's file system refuses a lease for reasons of its own.
bool is_local(int file) {
  constexpr std::array<std::uint32_t, 5> kLocal = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
                                                   OVERLAYFS_SUPER_MAGIC};
  struct statfs about{};
  return fstatfs(file, &about) == 0 && std::ranges::count(kLocal, static_cast<std::uint32_t>(about.f_type)) > 0;
}

// A lease for reading is refused while anybody has the file open for writing. Gives nothing if we may not ask.
std::optional<bool> has_writer(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  std::optional<bool> found;
  // A writer that comes before the close would send us SIGIO, which kills. This one is ignored.
  if (is_local(file) && fcntl(file, F_SETSIG, SIGURG) == 0) {
    const bool is_leased = fcntl(file, F_SETLEASE, F_RDLCK) == 0;
    if (is_leased || errno == EAGAIN) found = !is_leased;
  }
  close(file);
  return found;
}

}  // namespace

OpenFiles::OpenFiles() : inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

OpenFiles::~OpenFiles() {
  if (inotify_ >= 0) close(inotify_);
}

void OpenFiles::watch(const std::set<fs::path>& files) {
  constexpr auto kEvents = IN_MODIFY | IN_CLOSE_WRITE | IN_DELETE | IN_MOVE | IN_EXCL_UNLINK;
  std::set<int> watches;
  places_.clear();
  for (const auto& file : files) {
    std::error_code error;
    const auto real = fs::canonical(file, error);
    const int watch = error ? -1 : inotify_add_watch(inotify_, real.parent_path().c_str(), kEvents);
    if (watch < 0) continue;
    watches.insert(watch);
    places_[file] = {watch, real.filename().string()};
  }
  for (const int watch : watches_) {
    if (!watches.contains(watch)) inotify_rm_watch(inotify_, watch);
  }
  watches_ = std::move(watches);
  std::erase_if(written_, [this](const Place& place) { return !watches_.contains(place.first); });
}

void OpenFiles::catch_up() {
  std::array<char, 16384> events{};
  for (ssize_t size = 0; (size = read(inotify_, events.data(), events.size())) > 0;) {
    for (const char* at = events.data(); at < events.data() + size;) {
      inotify_event event{};
      std::memcpy(&event, at, sizeof event);
      at += sizeof event;
      const Place place(event.wd, std::string(at, strnlen(at, event.len)));
      at += event.len;
      if ((event.mask & IN_Q_OVERFLOW) != 0) {
        forget();
      } else if ((event.mask & IN_MODIFY) != 0) {
        written_.insert(place);
      } else {
        written_.erase(place);
      }
    }
  }
}

std::optional<fs::path> OpenFiles::first_among(const std::set<fs::path>& files) {
  catch_up();
  for (const auto& file : files) {
    const auto place = places_.find(file);
    if (has_writer(file).value_or(place != places_.end() && written_.contains(place->second))) return file;
  }
  return std::nullopt;
}

}  // namespace kedge
