#pragma once

#include <set>

#include "daemon/api/exchange.h"

namespace kedge {

// What the routes need of a daemon that follows a folder.
class FollowedFolder {
 public:
  using Pruned = std::function<void(std::expected<std::vector<std::string>, std::string>)>;

  virtual ~FollowedFolder() = default;
  virtual json::object view() = 0;
  // Reads the folder anew, and deletes those of `keys` that still wait. Gives their keys, or why it could not.
  virtual void prune(std::string caller, std::set<std::string> keys, Pruned then) = 0;
};

// A backend that can follow one.
class FolderBackend : public Backend {
 public:
  // Null if it follows none.
  virtual FollowedFolder* folder() = 0;
};

// GET /kedge/v1/folder and POST /kedge/v1/prune.
void folder_route(Backend& backend, const ApiRequest& request, const Reply& reply);

}  // namespace kedge
