#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/core/decide.h"
#include "reconcilers/schema/problems.h"

// A PostgresServer reads and writes the roles of one server, for the people whom the PostgresTeams of its namespace
// name. A team makes no call. docs/postgres.md gives the rules.
namespace kedge::postgres {

// All teams of a namespace share one claim, and so do its servers. Each sort refers to that of the other.
std::string claim_of_teams(std::string_view space);
std::string claim_of_servers(std::string_view space);

// In a server's notes: it has an outcome, good or bad, for all that was asked of its teams up to this event.
inline constexpr std::string_view kServedNote = "served";
// And it has written all that it could for what was asked up to this one.
inline constexpr std::string_view kWrittenNote = "written";

void check_server(const json::object& manifest, Problems& problems);
void check_team(const json::object& manifest, Problems& problems);

Decision decide_server(const World& world, const Object& server, std::int64_t now_ms);
Decision decide_team(const World& world, const Object& team, std::int64_t now_ms);

}  // namespace kedge::postgres
