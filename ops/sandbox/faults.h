#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/sandbox/error.h"

namespace kedge::sandbox {

// A failure that was ordered for some coming calls.
struct Fault {
  std::string method;  // empty for any
  std::string path;    // a part of the path or the query
  std::int64_t skip = 0;
  std::int64_t count = 1;  // -1 never runs out

  std::optional<Error> error;
  std::optional<std::int64_t> retry_after_seconds;
  bool drop = false;
  bool land = false;  // The call has its effect before the error or the drop.
  bool ignore = false;
  std::int64_t delay_ms = 0;
  std::optional<Error> operation_error;
  bool operation_expires = false;
  bool partial = false;
};

class Faults {
 public:
  // Takes the body of POST /sandbox/faults.
  Verdict add(const json::object& order);
  void clear() { faults_.clear(); }

  struct Does {
    bool write = false;
    bool start_operation = false;
    bool list = false;
  };

  // Uses up one turn of the oldest fault that is due for this call. A fault passes over the calls that it could do
  // nothing to.
  std::optional<Fault> take(std::string_view method, std::string_view target, Does does);

 private:
  std::vector<Fault> faults_;
};

}  // namespace kedge::sandbox
