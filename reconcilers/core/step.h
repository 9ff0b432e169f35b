#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <variant>

#include "proto/event.pb.h"

namespace kedge {

inline constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

struct Read {
  std::string slot;
  std::string url;
  bool routine = false;  // a resync, which nobody is waiting for
  std::string method = "GET";
  std::string body;

  // A listing whose item of that name is the same as the answer to this read.
  struct Listed {
    std::string url;
    std::string name;  // the last segment
  };
  std::optional<Listed> listed;
};

// Until then, or until the object or something that it refers to changes.
struct Wait {
  std::int64_t until_ms = kNever;
};

struct Remove {
  std::string outcome;  // what became of the resource
};

using Step = std::variant<Read, pb::Intent, Wait, Remove>;

}  // namespace kedge
