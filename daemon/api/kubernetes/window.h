#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "daemon/api/kubernetes/events.h"
#include "daemon/api/kubernetes/query.h"

namespace kedge::kubernetes {

// The recent changes of objects, within limits::kWatchWindowBytes. Each is rendered when a watcher first needs it, once
// for each form.
class Window {
 public:
  // It holds every change after this version.
  std::uint64_t start() const { return start_; }
  void clear(std::uint64_t version);
  void add(std::uint64_t version, const pb::Event& event, const Folded& object);
  // Drops what is from before that time, and what does not fit.
  void trim(std::int64_t oldest_ms);

  struct Lines {
    std::string text;
    std::uint64_t version = 0;  // They tell of all up to this one.
  };
  // What a watcher is to be told of the changes between two versions, up to the line that reaches `most_bytes`.
  // Nothing if some are no longer to be had.
  std::optional<Lines> lines(const World& world, const Query& query, std::uint64_t after, std::uint64_t through,
                             std::size_t most_bytes, std::int64_t now_ms);

 private:
  struct Change {
    std::uint64_t version = 0;
    std::int64_t time_ms = 0;
    Key key;
    std::string uid;
    std::string state;               // an ObjectState: the last one, if the object is gone
    std::string manifest_before;     // a body's hash, or empty where there was no object
    std::string manifest_after;      // the same
    std::uint64_t next_version = 0;  // of the object's next change
    std::vector<Notice> notices;
    std::map<std::string, std::optional<json::object>> selectable;  // by a manifest's hash: what selectors look at
    std::map<std::string, std::string> rendered;                    // by a form's signature
    std::size_t bytes = 0;
  };

  void charge(Change& change, std::size_t bytes);
  std::optional<bool> matches(const World& world, const Query& query, Change& change, const std::string& manifest);
  bool tell(const World& world, const Query& query, Change& change, std::int64_t now_ms, std::string& text);

  std::deque<Change> changes_;
  std::unordered_map<std::string, Change*> last_changes_;  // by key
  std::size_t bytes_ = 0;
  std::uint64_t start_ = 0;
};

}  // namespace kedge::kubernetes
