#include "ops/sandbox/call_log.h"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <utility>

namespace kedge::sandbox {
namespace {

constexpr std::array kActionNames = {"get", "list", "create", "update", "delete", "move", "other"};

json::object describe(const CallLog::Entry& entry, std::int64_t n) {
  json::error_code not_json;
  return {{"n", n},
          {"time", entry.time_ms},
          {"method", entry.method},
          {"host", entry.host},
          {"path", entry.target},
          {"body", json::parse(entry.body, not_json)},
          {"status", entry.status},
          {"applied", entry.applied},
          {"resource", entry.resource},
          {"action", kActionNames.at(std::to_underlying(entry.action))},
          {"authorization", entry.authorization},
          {"userProject", entry.user_project}};
}

}  // namespace

void CallLog::add(Entry entry) {
  if (entries_.size() == kMaxCalls) entries_.pop_front();
  entries_.push_back(std::move(entry));
  ++last_;
}

json::array CallLog::since(std::int64_t n) const {
  const std::int64_t forgotten = last_ - std::ssize(entries_);
  json::array calls;
  for (n = std::max(n, forgotten); n < last_; ++n) calls.emplace_back(describe(entries_[n - forgotten], n + 1));
  return calls;
}

}  // namespace kedge::sandbox
