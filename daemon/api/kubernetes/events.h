#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "daemon/api/api.h"

// Kubernetes's Events. None is stored: each follows from an event of the journal.
namespace kedge::kubernetes {

struct Notice {
  bool is_warning = false;
  std::string reason;
  std::string message;
  std::uint64_t seq = 0;
  std::int64_t time_ms = 0;
};

// The drift, the write and the change of status that a decision holds. `before` are the findings up to it.
std::vector<Notice> notices_in(const pb::Event& event, const pb::Findings& before);

json::object event_view(const World& world, const Key& about, const std::string& uid, const Notice& notice);

// Those of one object, or, if `about` lacks its kind or its name, the recent ones of its namespace or of all. They are
// in the journal's order.
std::vector<json::object> stored_events(Backend& backend, const Key& about);

}  // namespace kedge::kubernetes
