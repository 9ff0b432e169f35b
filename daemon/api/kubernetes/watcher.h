#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "daemon/api/kubernetes/query.h"

namespace kedge::kubernetes {

struct Watcher {
  Query query;
  std::uint64_t version = 0;  // It has been told of all up to this one.
  std::int64_t ends_ms = 0;
  bool takes_bookmarks = false;
  std::int64_t marked_ms = 0;          // when it got its last bookmark
  std::unique_ptr<HttpStream> stream;  // null once it has ended
};

// The lines of a watch. `object` is JSON.
std::string watch_line(std::string_view type, std::string_view object);
std::string bookmark_line(const Form& form, std::uint64_t version, bool ends_initial_events = false);
std::string expired_line(std::uint64_t version);

}  // namespace kedge::kubernetes
