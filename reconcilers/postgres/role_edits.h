#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "proto/event.pb.h"
#include "reconcilers/core/reasons.h"
#include "reconcilers/postgres/roles.h"
#include "reconcilers/postgres/roster.h"

// How the roles of a server differ from its roster, and the statements that make that up.
namespace kedge::postgres {

// What one PostgresServer asks, and what it may do.
struct Rules {
  std::string server;  // as in a Mark
  std::string team;
  Names groups;
  std::string leaver_suffix;
  Names adopted;
  Names ignored;
  bool adopts_all = false;
  bool creates = true;
  bool keeps_dropped_groups = false;
  std::function<bool(const std::string& server)> exists;
  std::map<std::string, std::string> known;  // by oid: the member of each role that was ours at the last read
  std::map<std::string, Obstacle> refused;   // by a statement's subject
};

// All that is to change in one role.
struct RoleEdit {
  std::vector<pb::SqlCall::Statement> statements;
  std::vector<pb::Change> changes;
  bool takes_away = false;
  bool makes_superuser = false;
};

struct RoleEdits {
  std::vector<RoleEdit> edits;
  std::vector<Obstacle> obstacles;           // Each keeps a part of the roster from being met, and nothing else.
  std::map<std::string, std::string> known;  // for the next Rules
  std::size_t logins = 0;                    // among our roles, as they are
  std::size_t superusers = 0;
};

RoleEdits edits_for(const Roster& roster, const Roles& roles, const Rules& rules);

}  // namespace kedge::postgres
