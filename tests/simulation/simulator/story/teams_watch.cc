#include "tests/simulation/simulator/story/teams_watch.h"

#include <fmt/format.h>

#include <algorithm>

#include "tests/simulation/simulator/story/cast.h"

namespace kedge::simulator {
namespace {

// From a read to the landing of the write that follows it.
constexpr std::int64_t kLongestRoleWriteMs = 25'000;

People people_in(const json::value* list) {
  People people;
  for (const auto& name : array_of(list)) people.insert(text_of(&name));
  return people;
}

bool is_untouchable(const std::string& name) {
  return name == "postgres" || name == "admin" || name.starts_with("pg_");
}

}  // namespace

TeamsWatch::TeamsWatch(Stage& stage, const TeamsWish& wish) : stage_(stage), postgres_(stage.postgres()), wish_(wish) {
  postgres_.committed = [this](const auto& before) { committed(before); };
}

People TeamsWatch::people_of(std::string_view links, bool with_owner) const {
  const auto listed = [&](std::string_view field, const std::string& team) {
    People all;
    for (const auto& [name, spec] : wish_.teams) all.merge(people_in(member(find(spec, field), team)));
    return all;
  };
  const auto owner = text_at(wish_.server, "teamId");
  People teams = {owner};
  for (std::size_t count = 0; std::exchange(count, teams.size()) != teams.size();) {
    for (const auto& team : People(teams)) teams.merge(listed(links, team));
  }
  if (!with_owner && !listed(links, owner).contains(owner)) teams.erase(owner);
  People people;
  for (const auto& team : teams) {
    people.merge(listed("additionalMembers", team));
    if (wish_.server.contains("teamsAPI") && postgres_.teams.contains(team))
      people.merge(People(postgres_.teams.at(team)));
  }
  return people;
}

People TeamsWatch::superusers() const {
  return is_true(find(wish_.server, "allowSuperusers")) ? people_of("additionalSuperuserTeams", false) : People();
}

People TeamsWatch::members() const {
  auto people = people_of("additionalTeams", true);
  people.merge(superusers());
  return people;
}

void TeamsWatch::note_wish() {
  const auto now = members();
  std::ranges::set_difference(may_log_in_, now, std::inserter(may_lose_, may_lose_.end()));
  may_log_in_.insert(now.begin(), now.end());
  may_be_super_.merge(superusers());
  may_adopt_.merge(people_in(find(wish_.server, "adoptRoles")));
}

std::string TeamsWatch::owner_of(const PostgresStandIn::Role& role) const {
  return owners_.contains(role.oid) ? owners_.at(role.oid) : "";
}

void TeamsWatch::check(std::string_view invariant, bool holds, const std::string& what) {
  stage_.count("invariant", invariant);
  if (!holds) stage_.violate(invariant, what);
}

void TeamsWatch::committed(const PostgresStandIn::Roles& before) {
  if (is_resting) stage_.violate(invariant::kRests, "at rest, kedge changed a role");
  for (const auto* kind : {"PostgresServer", "PostgresTeam"}) stage_.count("kind", kind);
  for (const auto& [name, role] : postgres_.roles) {
    const auto was = std::ranges::find(before, role.oid, [](const auto& entry) { return entry.second.oid; });
    if (was != before.end() && was->first == name && was->second == role) continue;
    if (was == before.end() || may_adopt_.contains(was->first)) owners_.emplace(role.oid, name);
    check(kRolesSurvive, owners_.contains(role.oid) && !is_untouchable(name), "kedge changed the role " + name);
    changed(name, was == before.end() ? PostgresStandIn::Role() : was->second, role);
  }
}

void TeamsWatch::changed(const std::string& name, const PostgresStandIn::Role& was, const PostgresStandIn::Role& is) {
  const auto& person = owners_.at(is.oid);
  check(kAccessAsAsked, was.can_log_in || !is.can_log_in || may_log_in_.contains(person), name + " got a login");
  check(kAccessAsAsked, !was.can_log_in || is.can_log_in || may_lose_.contains(person), name + " lost its login");
  check(kAccessAsAsked, was.is_superuser || !is.is_superuser || may_be_super_.contains(person),
        name + " became a superuser");
  for (const auto& group : foreign_groups_)
    check(kRolesSurvive, was.groups.contains(group) == is.groups.contains(group),
          fmt::format("{} left or joined {}", name, group));
  // A comment is written whole, and nothing tells of a change since the read.
  if (commented_ms_.contains(is.oid) && stage_.now_ms() - commented_ms_.at(is.oid) < kLongestRoleWriteMs) return;
  check(kRolesSurvive, !was.comment.contains("by hand") || is.comment.contains("by hand"), name + " lost its comment");
}

std::string TeamsWatch::shortfall(bool& is_hindered) const {
  const bool can_make_super = postgres_.roles.at("admin").is_superuser;
  const auto supers = superusers();
  auto unserved = members();
  is_hindered = !supers.empty() && !can_make_super;
  for (const auto& [name, role] : postgres_.roles) {
    const auto person = owner_of(role);
    if (person.empty()) continue;
    const bool is_member = name == person && unserved.erase(person) > 0;
    if (role.can_log_in != is_member) return fmt::format("{} can{} log in", name, is_member ? "not" : "");
    if (role.is_superuser != (is_member && can_make_super && supers.contains(person)))
      return fmt::format("{} is {}a superuser", name, role.is_superuser ? "" : "not ");
    auto groups = role.groups;
    for (const auto& group : foreign_groups_) groups.erase(group);
    if (is_member && groups != people_in(find(wish_.server, "memberOf")))
      return fmt::format("{} is in the groups {}", name, fmt::join(groups, ", "));
  }
  const auto adopted = people_in(find(wish_.server, "adoptRoles"));
  for (const auto& person : unserved) {
    if (!is_untouchable(person) && (!postgres_.roles.contains(person) || adopted.contains(person)))
      return person + " has no role";
    is_hindered = true;
  }
  return {};
}

}  // namespace kedge::simulator
