#pragma once

#include <boost/json/array.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>

#include "ops/sandbox/kind.h"

namespace kedge::sandbox {

// The latest calls to Google's APIs, numbered from 1. A number is never used again, even after `clear`.
class CallLog {
 public:
  static constexpr std::size_t kMaxCalls = 250'000;

  struct Entry {
    std::int64_t time_ms = 0;
    std::string method;
    std::string host;
    std::string target;
    std::string body;
    std::string authorization;
    std::string user_project;
    std::string resource;
    Action action = Action::kOther;
    int status = 0;
    bool applied = false;
  };

  void add(Entry entry);
  void clear() { entries_.clear(); }

  // Those with a number above `n`.
  json::array since(std::int64_t n) const;

 private:
  std::deque<Entry> entries_;
  std::int64_t last_ = 0;
};

}  // namespace kedge::sandbox
