// Writes that go on after their answer, in each of the three dialects.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "ops/sandbox/call.h"
#include "ops/sandbox/faults.h"

namespace kedge::sandbox {

// Whether the call is a write that is answered with an operation.
bool starts_operation(const Call& call);

struct Operation {
  std::uint64_t serial = 0;
  Call call;           // to be carried out at the end
  std::string name;    // below the base path
  std::string lock;    // What no other operation may work on meanwhile; empty for nothing.
  std::string result;  // the name of the resource that it leaves
  std::int64_t start_ms = 0;
  std::int64_t end_ms = 0;
  bool done = false;
  bool ignored = false;
  bool expired = false;
  std::optional<Error> error;
  bool shows_early = false;  // The resource that it creates is already stored.
  json::object undo;         // The fields that Rules::while_running changed, as they were; null for absent.
};

class Operations {
 public:
  static constexpr std::size_t kMaxFinished = 100'000;  // Older ones expire.

  // Refuses what could not be carried out now. Else `call.parameters` gains the id of the new operation.
  Answer start(Store& store, Call& call, const Fault& fault, std::int64_t duration_ms, bool late_conflicts);

  // Carries out each write whose time has come, as of that time. It can still fail, since the world has moved on.
  void finish_due(Store& store);

  // Answers a call with Action::kPoll, and sets `call.name` to the resource in question.
  Answer poll(Call& call, std::int64_t now_ms) const;

  // The operation as it stands, unless it has expired.
  std::optional<json::object> current(std::string_view id, std::int64_t now_ms) const;

 private:
  const Operation* find(std::string_view id) const;
  json::object list(const Call& call, std::int64_t now_ms) const;

  std::map<std::uint64_t, Operation> all_;              // by serial
  std::multimap<std::int64_t, std::uint64_t> running_;  // end, serial
  std::deque<std::uint64_t> finished_;                  // oldest first
  std::set<std::string> locks_;
};

}  // namespace kedge::sandbox
