#include "reconcilers/postgres/roster.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "reconcilers/core/fold.h"
#include "reconcilers/schema/text.h"

namespace kedge::postgres {
namespace {

constexpr std::uint32_t kVirtualTeam = 404;
constexpr const char* kMembersField = "member";

using ByTeam = std::map<std::string, Names, std::less<>>;

ByTeam merged(const std::vector<Object>& teams, std::string_view field) {
  ByTeam all;
  for (const auto& team : teams) {
    if (is_deleting(team.state)) continue;
    for (const auto& entry : object_of(member(find(team.manifest, "spec"), field)))
      all[entry.key()].merge(names_in(&entry.value()));
  }
  return all;
}

// A cycle does not lead back to the owner, or its members would be superusers without anyone's having said so. It
// counts only if it names itself.
Names reached_from(const std::string& owner, ByTeam links) {
  Names reached = links[owner];
  for (std::vector<std::string> open(reached.begin(), reached.end()); !open.empty();) {
    const auto& next = links[open.back()];
    open.pop_back();
    for (const auto& team : next) {
      if (team != owner && reached.insert(team).second) open.push_back(team);
    }
  }
  return reached;
}

// Adds those whom the Teams API lists. Returns whether it has said.
bool ask_teams_api(const json::object& api, const std::string& team, Look& look, Names& members, Roster& roster) {
  auto url = text_at(api, "url");
  url.erase(url.find_last_not_of('/') + 1);
  const auto slot = "team " + team;
  const auto body = look.fetch({.slot = slot,
                                .url = url + "/teams/" + escape_for_url(team),
                                .token = text_at(api, "token"),
                                .kept_field = kMembersField});
  if (!body && look.sighting.result == Sighting::Result::kUnread && look.sighting.next.slot == slot) return false;
  const auto status = reading_in(look.object().state, slot)->reply().status();
  if (status == kVirtualTeam) return roster.virtual_teams.insert(team).second;

  const auto* listed = body ? find(*body, kMembersField) : nullptr;
  if (listed && listed->is_array() && std::ranges::all_of(listed->get_array(), &json::value::is_string)) {
    members.merge(names_in(listed));
    return true;
  }
  if (status / 100 == 2) look.unknown("its answer has no list of names under \"member\"");
  auto& why = look.sighting.fault.message;
  why = fmt::format("the members of {} are unknown, since the Teams API failed: {}", quote(team),
                    status == 0 || status / 100 == 2 ? why : fmt::format("it answered {}", status));
  return false;
}

}  // namespace

std::optional<Roster> look_up_roster(const json::object& spec, const std::vector<Object>& teams, Look& look) {
  const auto owner = text_at(spec, "teamId");
  const auto superuser_teams =
      is_true(find(spec, "allowSuperusers")) ? reached_from(owner, merged(teams, "additionalSuperuserTeams")) : Names();
  auto all_teams = reached_from(owner, merged(teams, "additionalTeams"));
  all_teams.insert(owner);
  all_teams.insert(superuser_teams.begin(), superuser_teams.end());

  Roster roster;
  json::array sources;
  for (const auto& team : teams) {
    if (!is_deleting(team.state)) sources.emplace_back(to_hex(team.state.manifest()));
  }
  auto named = merged(teams, "additionalMembers");
  const auto& api = object_of(find(spec, "teamsAPI"));
  for (const auto& team : all_teams) {
    Names members;
    if (!api.empty() && !ask_teams_api(api, team, look, members, roster)) return std::nullopt;
    if (!members.empty()) sources.push_back(json::object{{team, json::array(members.begin(), members.end())}});
    members.merge(named[team]);
    if (superuser_teams.contains(team)) roster.superusers.insert(members.begin(), members.end());
    roster.members.merge(members);
  }
  roster.digest = digest(to_text(sources));
  return roster;
}

}  // namespace kedge::postgres
