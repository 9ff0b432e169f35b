#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "daemon/net/http.h"
#include "daemon/net/sql.h"

namespace kedge {

// The roles of a PostgreSQL server, and a Teams API. It throws on a statement that kedge has no business sending.
// tests/e2e holds kedge against the real server.
struct PostgresStandIn {
  struct Role {
    std::uint32_t oid = 0;
    bool can_log_in = false;
    bool is_superuser = false;
    std::set<std::string> groups;
    std::string comment;

    bool operator==(const Role&) const = default;
  };
  using Roles = std::map<std::string, Role>;

  SqlResponse handle(const SqlRequest& request);
  HttpResponse handle(const HttpRequest& request) const;

  Role& add(const std::string& name);
  void rename(const std::string& from, const std::string& to);

  Roles roles;
  std::uint32_t last_oid = 0;
  bool is_standby = false;
  std::map<std::string, std::set<std::string>> teams;
  // After each transaction that wrote.
  std::function<void(const Roles& before)> committed;
};

bool is_write(const SqlRequest& request);

}  // namespace kedge
