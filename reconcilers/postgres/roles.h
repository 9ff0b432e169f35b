#pragma once

#include <map>
#include <optional>
#include <string>

#include "reconcilers/core/locate.h"
#include "reconcilers/postgres/names.h"

namespace kedge::postgres {

// A line of a role's comment, which says that kedge keeps the role. It is written in the transaction that makes the
// role, so no crash leaves one whose maker is in doubt.
struct Mark {
  std::string server;  // the PostgresServer, as NAMESPACE/NAME
  std::string team;
  std::string member;  // whose role it is, whatever its name is now
  Names groups;        // that the server's memberOf names, or named and has yet to take back

  bool operator==(const Mark&) const = default;
};

struct Role {
  std::string name;
  std::string oid;
  bool can_log_in = false;
  bool is_superuser = false;
  bool is_in_use = false;           // by kedge's own session
  bool is_administered = false;     // From PostgreSQL 16 on, CREATEROLE alone is not enough to change it.
  bool has_legible_comment = true;  // One that is not UTF-8 cannot be written back.
  Names groups;
  std::string remark;  // the rest of its comment
  std::optional<Mark> mark;
};

std::string comment_of(const std::string& remark, const Mark& mark);

// What one query tells of a server.
struct Roles {
  std::map<std::string, Role, std::less<>> by_name;
  bool may_manage = false;  // kedge's own role
  bool may_make_superusers = false;
  std::string url;
  std::string digest;  // of the answer
};

// Without roles, the look says why. A server that takes no write counts as unknown.
std::optional<Roles> look_up_roles(pb::SqlCall connection, Look& look);

}  // namespace kedge::postgres
