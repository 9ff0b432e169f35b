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

  // For a host that is not Google's: the vault's reference to the bearer token that goes in place of the daemon's.
  std::string token;
  std::string kept_field;  // of such a host's answer, of which nothing else is journaled
  // What is sent, if that is not HTTP.
  std::optional<pb::SqlCall> sql;
};

Read read_by_sql(std::string slot, pb::SqlCall call);

// A call of any transport, as plans, logs, budgets and metrics name it.
std::string method_of(const pb::Intent& intent);
std::string url_of(const pb::Intent& intent);
// The status or the SQLSTATE; empty if no answer came.
std::string code_of(const pb::Reply& reply);

// Until then, or until the object or something that it refers to changes.
struct Wait {
  std::int64_t until_ms = kNever;
};

struct Remove {
  std::string outcome;  // what became of the resource
};

using Step = std::variant<Read, pb::Intent, Wait, Remove>;

}  // namespace kedge
