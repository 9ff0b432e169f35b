#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

namespace kedge {

// Finds files that a program on this machine is still writing. The kernel tells that for certain only to a file's owner
// and to root. For others, a file counts from a write that inotify has reported until it is closed.
class OpenFiles {
 public:
  OpenFiles();
  OpenFiles(const OpenFiles&) = delete;
  OpenFiles& operator=(const OpenFiles&) = delete;
  ~OpenFiles();

  // From now on, listens in the folders that these files really are in, and in no others.
  void watch(const std::set<std::filesystem::path>& files);
  // Takes in what has been reported. The kernel's queue is short, so call it often.
  void catch_up();
  // For a write that no close will follow, such as that of truncate(2).
  void forget() { written_.clear(); }

  std::optional<std::filesystem::path> first_among(const std::set<std::filesystem::path>& files);

 private:
  using Place = std::pair<int, std::string>;  // a watch, and a name in its folder

  int inotify_;
  std::set<int> watches_;
  std::map<std::filesystem::path, Place> places_;
  std::set<Place> written_;
};

}  // namespace kedge
