#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "reconcilers/core/consent.h"
#include "reconcilers/core/mode.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/core/status.h"
#include "reconcilers/postgres/connection.h"
#include "reconcilers/postgres/postgres.h"
#include "reconcilers/postgres/refusals.h"
#include "reconcilers/postgres/transactions.h"
#include "reconcilers/schema/annotations.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/text.h"

namespace kedge::postgres {
namespace {

constexpr std::string_view kKnownNote = "known";  // {url, roles}, for Rules::known
constexpr std::string_view kInheritedNote = "inherited";
constexpr std::size_t kObstaclesShown = 5;

// What one look finds.
struct Survey {
  json::object spec;  // resolved
  std::vector<Object> teams;
  std::optional<Roster> roster;
  std::optional<pb::SqlCall> connection;
  std::optional<Roles> roles;
};

class Surveyor : public Family {
 public:
  explicit Surveyor(Survey& survey) : survey_(survey) {}

  // The roles come last, so that a write follows them at once.
  void look(Context& context, const Search& /*search*/, Look& look) const override {
    survey_.roster = look_up_roster(survey_.spec, survey_.teams, look);
    if (survey_.roster) survey_.connection = look_up_connection(context.world, survey_.spec, look);
    if (survey_.connection) survey_.roles = look_up_roles(*survey_.connection, look);
    if (survey_.roles) look.found({}, {});
  }

 private:
  Survey& survey_;
};

Obstacle summary_of(const std::vector<Obstacle>& obstacles) {
  const auto shown = obstacles | std::views::take(kObstaclesShown) | std::views::transform(&Obstacle::message);
  auto message = fmt::to_string(fmt::join(shown.begin(), shown.end(), ". "));
  if (obstacles.size() > kObstaclesShown) message += fmt::format(". And {} more", obstacles.size() - kObstaclesShown);
  return {obstacles.front().reason, std::move(message), std::ranges::all_of(obstacles, &Obstacle::lasting)};
}

class ServerPass {
 public:
  ServerPass(Pass& pass, Survey& survey) : pass_(pass), survey_(survey), findings_(pass.findings()) {}

  void run() {
    if (pass_.policy.mode == Mode::kPaused) return pause();
    if (pass_.follow_write()) return;
    if (is_deleting(pass_.object.state)) return pass_.then(Remove{"its roles stay as they are"});
    if (const auto obstacle = resolve_spec()) return pass_.block(*obstacle);
    if ((!note_refusal(pass_) && pass_.back_off()) || pass_.look({})) return;
    findings_.set_present(true);
    if (const auto count = survey_.roster->members.size(); count > limits::kMembers) {
      return pass_.block({reason::kUpdateFailed,
                          fmt::format("Its teams have {} members, and the limit is {}", count, limits::kMembers)});
    }
    auto found = edits_for(*survey_.roster, *survey_.roles, rules());
    if (note_futile_statements(pass_, found.edits)) found = edits_for(*survey_.roster, *survey_.roles, rules());
    note_inheritance(found);
    take_in(found);
    found.edits.empty() ? settle(found) : write(found);
  }

 private:
  void pause() {
    if (holds_still(pass_)) return;
    const auto is_paused = [&](const Object& team) { return policy_of(pass_.world, team).mode == Mode::kPaused; };
    const bool is_own = policy_of(pass_.world, pass_.object).mode == Mode::kPaused;
    const auto who = is_own ? "It" : std::ranges::find_if(survey_.teams, is_paused)->key.title();
    pass_.report(reason::kPaused, who + " is paused: kedge neither reads nor writes the roles");
    pass_.object.state.abandon() ? pass_.then(Remove{"its roles stay as they are"}) : pass_.then(Wait{});
  }

  std::optional<Obstacle> resolve_spec() {
    // Only a plan ignores a field here, where it has made up a Secret that it was not given.
    if (!pass_.policy.ignored.empty())
      return Obstacle{reason::kDependencyNotFound, "its Secret is needed to read the roles", true,
                      pass_.policy.ignored.front()};
    Identity own;
    if (!pass_.policy.project.empty()) own.parameters["project"] = pass_.policy.project;
    auto resolved = resolve(pass_.world, pass_.object, own);
    if (!resolved) return resolved.error();
    if (resolved->pending) return resolved->pending;
    survey_.spec = object_of(find(resolved->desired, "spec"));
    const auto instance = instance_of(pass_.world, survey_.spec);
    if (!instance) return std::nullopt;
    pass_.decision.project = instance->project();
    if (auto obstacle = check_fence(pass_.world, pass_.object, *instance)) return obstacle;
    // The instance's own read tells whether it runs, but not that it is about to be made.
    const auto key = target_key(*pass_.kind.spec().child("instanceRef"),
                                *find(pass_.object.manifest, "spec.instanceRef"), pass_.object);
    if (const auto named = pass_.world.state.object(key); named && !named->findings().present())
      return Obstacle{reason::kDependencyNotReady, "waiting for " + title_of(key),
                      named->findings().status().lasting()};
    return std::nullopt;
  }

  Rules rules() const {
    const auto& spec = survey_.spec;
    const auto& key = pass_.object.key;
    Rules rules{.server = key.space + "/" + key.name,
                .team = text_at(spec, "teamId"),
                .groups = names_in(find(spec, "memberOf")),
                .leaver_suffix = text_at(spec, "leaverSuffix"),
                .adopted = names_in(find(spec, "adoptRoles")),
                .ignored = names_in(find(spec, "ignoreRoles")),
                .adopts_all = pass_.object.annotation(annotation::kMode) == "adopt",
                .creates = pass_.policy.mode != Mode::kAdopt,
                .keeps_dropped_groups = pass_.policy.keep_on_remove,
                .exists =
                    [&](const std::string& server) {
                      const auto other = pass_.world.state.object(key.kind + "/" + server);
                      return other && !is_deleting(*other);
                    },
                .refused = standing_refusals(pass_)};
    const auto* known = find(pass_.context.notes, kKnownNote);
    if (text_in(known, "url") != survey_.roles->url) return rules;
    for (const auto& role : object_of(member(known, "roles"))) rules.known.emplace(role.key(), text_of(&role.value()));
    return rules;
  }

  // It is drift if all that the roles follow from is as it was when they last matched.
  pb::Cause cause() const {
    const auto& settled = findings_.settled();
    if (pass_.policy.mode == Mode::kObserve) return pb::DRIFT;
    if (settled.manifest() != pass_.object.state.manifest()) return pb::APPLY;
    return settled.resolved() == survey_.roster->digest ? pb::DRIFT : pb::REFERENCE;
  }

  // An object that finds marked roles at its first read, as on a daemon that is set up anew, may be ahead of its teams.
  // It takes no access away until it has once had no cause to, or a person says so.
  void note_inheritance(const RoleEdits& found) {
    auto& notes = pass_.context.notes;
    if (!findings_.seen() && !found.known.empty()) notes[kInheritedNote] = true;
    findings_.set_seen(true);
    if (pass_.object.state.resumed() || std::ranges::none_of(found.edits, &RoleEdit::takes_away))
      notes.erase(kInheritedNote);
  }

  void take_in(RoleEdits& found) {
    json::object known;
    for (const auto& [oid, member] : found.known) known[oid] = member;
    pass_.context.notes[kKnownNote] = {{"url", survey_.roles->url}, {"roles", std::move(known)}};
    json::object fields = {{"loginRoles", found.logins}, {"superuserRoles", found.superusers}};
    if (const auto& teams = survey_.roster->virtual_teams; !teams.empty())
      fields["virtualTeams"] = json::array(teams.begin(), teams.end());
    findings_.mutable_status()->set_fields(to_text(fields));

    Paths drifted;
    const auto why = cause();
    for (auto& edit : found.edits) {
      for (auto& change : edit.changes) {
        change.set_cause(why);
        if (why == pb::DRIFT) drifted.insert(change.field());
        pass_.decision.changes.push_back(change);
      }
    }
    set_drift(findings_, drifted, pass_.now_ms);
  }

  void settle(const RoleEdits& found) {
    end_round_of_refusals(pass_);
    pass_.context.notes[kWrittenNote] = pass_.context.asked_seq;
    auto& settled = *findings_.mutable_settled();
    settled.set_manifest(pass_.object.state.manifest());
    settled.set_resolved(survey_.roster->digest);
    settled.set_live(survey_.roles->digest);
    settled.set_write(pass_.last_intent().number());
    settled.set_upgrade_seq(pass_.world.state.head().upgrade_seq());
    findings_.set_managed(pass_.policy.mode != Mode::kObserve);
    if (!found.obstacles.empty()) return pass_.block(summary_of(found.obstacles));
    pass_.report(reason::kUpToDate, "The roles are up to date");
    pass_.rest();
  }

  std::optional<Obstacle> hold() const {
    if (!survey_.roles->may_manage) {
      return Obstacle{reason::kUpdateFailed,
                      fmt::format("The role {} needs CREATEROLE", quote(survey_.connection->user()))};
    }
    if (pass_.context.notes.contains(kInheritedNote)) {
      return Obstacle{reason::kRolesHeld,
                      "Roles that are older than this object would lose access. Apply all of its teams, or see `kedge "
                      "plan` and allow it with `kedge resume`"};
    }
    const auto& settled = findings_.settled();
    const bool has_changed_its_mind = cause() == pb::DRIFT && settled.live() == survey_.roles->digest &&
                                      settled.upgrade_seq() != pass_.world.state.head().upgrade_seq();
    if (has_changed_its_mind && !pass_.object.state.resumed()) return held_by_upgrade();
    return std::nullopt;
  }

  void write(const RoleEdits& found) {
    const auto besides = found.obstacles.empty() ? "" : ". " + summary_of(found.obstacles).message;
    const auto roles = count_of_roles(found.edits.size());
    if (pass_.policy.mode == Mode::kObserve) {
      pass_.report(reason::kDrifted, fmt::format("It is only observed, and differs in {}{}", roles, besides), true);
      return pass_.rest();
    }
    auto intents = transactions_for(found.edits, *survey_.connection);
    for (auto& intent : intents) {
      intent.set_cause(cause());
      if (intent.cause() == pb::REFERENCE) intent.set_label("its teams");
    }
    if (const auto obstacle = hold()) {
      return awaits_resume(obstacle->reason) ? pass_.write_after(*obstacle, std::move(intents))
                                             : pass_.block(*obstacle);
    }
    pass_.write(std::move(intents));
    // In place of a list of all that changes.
    if (findings_.status().reason() == reason::kUpdating)
      pass_.report(reason::kUpdating, "Changing " + roles + besides);
  }

  Pass& pass_;
  Survey& survey_;
  pb::Findings& findings_;
};

}  // namespace

Decision decide_server(const World& world, const Object& server, std::int64_t now_ms) {
  Survey survey;
  auto policy = policy_of(world, server);
  std::uint64_t asked_seq = 0;
  for (const auto& key : world.state.linked(Link::kClaims, claim_of_teams(server.key.space))) {
    const auto& team = survey.teams.emplace_back(load_object(world, world.state.object(key)));
    // A role follows from all the teams together, so none of them can be held back alone.
    if (const auto mode = policy_of(world, team).mode; mode > Mode::kAdopt && !is_deleting(server.state))
      policy.mode = std::max(policy.mode, mode);
    asked_seq = std::max(asked_seq, team.state.asked_seq());
  }
  const Surveyor surveyor(survey);
  Pass pass(world, server, now_ms, {.family = &surveyor, .policy = policy, .asked_seq = asked_seq});
  if (pass.findings().status().reason() == reason::kPaused)
    pass.report(reason::kPending, "It is no longer paused, and its roles have yet to be read");
  ServerPass(pass, survey).run();
  const bool waits_for_good = std::holds_alternative<Wait>(pass.decision.steps.front()) &&
                              (survey.roles || policy.mode == Mode::kPaused || pass.findings().status().lasting()) &&
                              pass.last.result != Outcome::Result::kRunning &&
                              pass.findings().status().reason() != reason::kUpdating;
  if (pass.decision.blocked || waits_for_good) pass.context.notes[kServedNote] = asked_seq;
  return pass.finish();
}

}  // namespace kedge::postgres
