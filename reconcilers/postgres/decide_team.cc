#include <fmt/format.h>

#include "reconcilers/core/pause.h"
#include "reconcilers/core/status.h"
#include "reconcilers/postgres/postgres.h"

namespace kedge::postgres {
namespace {

// In a team's notes: what a person last asked of it. A change there is also what wakes its servers.
constexpr std::string_view kAskedNote = "asked";

// The first server that has yet to serve the team, or else the first that could not.
std::optional<Obstacle> awaited_server(const World& world, const Object& team) {
  std::optional<Obstacle> failure;
  for (const auto& key : world.state.linked(Link::kClaims, claim_of_servers(team.key.space))) {
    const auto server = world.state.object(key);
    if (is_deleting(*server)) continue;
    const auto notes = parse_or_empty(server->findings().notes());
    const auto has = [&](std::string_view note) {
      return notes.contains(note) && notes.at(note).to_number<std::uint64_t>() >= team.state.asked_seq();
    };
    const auto& status = server->findings().status();
    if (!has(kServedNote)) return Obstacle{reason::kUpdating, "Waiting for " + title_of(key), false};
    // What else hinders a server need not keep a team from going.
    if (status.ready() || failure || (is_deleting(team.state) && has(kWrittenNote))) continue;
    failure = {reason::kDependencyNotReady,
               fmt::format("{} is {}: {}", title_of(key), status.reason(), status.message()), status.lasting()};
  }
  return failure;
}

}  // namespace

// It is ready once every server has served it. What befalls a server after that is the server's to report.
Decision decide_team(const World& world, const Object& team, std::int64_t now_ms) {
  Decision decision{.findings = team.state.findings(), .steps = {Wait{}}};
  auto& findings = decision.findings;
  const auto report = [&](std::string_view why, std::string message, bool lasting) {
    set_status(findings, team.state, why, std::move(message), lasting, now_ms);
  };
  const auto notes = to_text(json::object{{kAskedNote, team.state.asked_seq()}});
  const bool was_served = findings.notes() == notes && findings.status().ready();
  findings.set_notes(notes);
  if (team.state.abandon()) {
    decision.steps = {Remove{"it went at once, and the servers of its namespace follow when they can"}};
    return decision;
  }
  if (policy_of(world, team).mode == Mode::kPaused) {
    const auto pause = pause_on(world.state, team.state.key());
    report(reason::kPaused, pause ? pause_text(*pause) : "It is paused, and so are the servers of its namespace",
           is_deleting(team.state));
    return decision;
  }
  const auto obstacle = was_served ? std::nullopt : awaited_server(world, team);
  if (!is_deleting(team.state)) {
    obstacle ? report(obstacle->reason, obstacle->message, obstacle->lasting)
             : report(reason::kUpToDate, "The PostgresServers of its namespace have taken it in", false);
  } else if (obstacle) {
    report(obstacle->reason == reason::kUpdating ? reason::kDeleting : reason::kDeleteFailed, obstacle->message,
           obstacle->lasting);
  } else {
    decision.steps = {Remove{"each PostgresServer that its namespace has left does without it"}};
  }
  return decision;
}

}  // namespace kedge::postgres
