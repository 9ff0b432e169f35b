#include "reconcilers/core/family.h"
#include "reconcilers/postgres/postgres.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace postgres {
namespace {

class Servers : public Family {
  void check(const json::object& manifest, Problems& problems) const override { check_server(manifest, problems); }
  std::vector<std::string> references(const Object& server) const override {
    return {claim_of_teams(server.key.space)};
  }
  std::vector<std::string> shared_claims(const Object& server) const override {
    return {claim_of_servers(server.key.space)};
  }
  std::optional<Decision> decide(const World& world, const Object& server, std::int64_t now_ms) const override {
    return decide_server(world, server, now_ms);
  }
};

class Teams : public Family {
  void check(const json::object& manifest, Problems& problems) const override { check_team(manifest, problems); }
  std::vector<std::string> references(const Object& team) const override { return {claim_of_servers(team.key.space)}; }
  std::vector<std::string> shared_claims(const Object& team) const override { return {claim_of_teams(team.key.space)}; }
  std::optional<Decision> decide(const World& world, const Object& team, std::int64_t now_ms) const override {
    return decide_team(world, team, now_ms);
  }
};

}  // namespace

std::string claim_of_teams(std::string_view space) { return joined({"postgres/the teams of ", space}); }
std::string claim_of_servers(std::string_view space) { return joined({"postgres/the servers of ", space}); }

}  // namespace postgres

const Family* postgres_family(std::string_view code) {
  static const postgres::Servers kServers;
  static const postgres::Teams kTeams;
  if (code == "postgres-server") return &kServers;
  return code == "postgres-team" ? &kTeams : nullptr;
}

}  // namespace kedge
