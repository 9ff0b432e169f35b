#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ops/sandbox/call.h"
#include "ops/sandbox/faults.h"
#include "ops/sandbox/operations.h"
#include "ops/sandbox/projects.h"
#include "ops/sandbox/store.h"

namespace kedge::sandbox {

struct Settings {
  std::int64_t latency_ms = 0;
  std::int64_t stale_ms = 0;
  std::int64_t operation_ms = 0;
  std::int64_t page_size = 0;  // 0 for the built-in sizes
  bool shuffle = true;
  bool late_conflicts = false;
  std::string token;  // empty if none is needed
  std::string denied_permissions;
  std::string untestable_permissions;
};

// The latest successful writes that had a requestId.
struct Repeats {
  static constexpr std::size_t kMaxIds = 100'000;

  struct Outcome {
    std::string name;
    json::object answer;
    std::string operation_id;
  };
  std::map<std::string, Outcome, std::less<>> outcomes;
  std::deque<std::string> ids;  // oldest first
};

// All that a Cloud knows.
struct World {
  Kinds kinds;
  std::map<std::string, std::vector<const Kind*>, std::less<>> kinds_by_host;  // of the hosts that were called
  std::deque<Kind> added_kinds;  // Even one that has been replaced stays, since operations may point at it.
  Store store;
  Operations operations;
  Projects projects;
  Repeats repeats;
  Faults faults;
  CallLog log;
  Settings settings;
};

}  // namespace kedge::sandbox
