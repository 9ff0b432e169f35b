#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/consent.h"
#include "reconcilers/core/mode.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/core/status.h"
#include "reconcilers/iam/iam.h"
#include "reconcilers/iam/wishes.h"

namespace kedge {
namespace {

using Stance = Wish::Stance;

constexpr std::int64_t kRivalRetryMs = 30'000;

struct Target {
  SharedObject object;
  Standing standing;

  const pb::Findings& findings() const { return or_empty(object).findings(); }
};

// All the objects of one policy are decided in a row, and its notes grow with their number, so they are parsed once.
const Target& target_of(const State& state, const std::string& key) {
  thread_local Target last;
  Target next{state.object(key)};
  if (next.object != last.object && next.findings().notes() != last.findings().notes())
    last.standing = Standing::of(parse_or_empty(next.findings().notes()));
  last.object = std::move(next.object);
  return last;
}

std::optional<Obstacle> check_same_policy(const pb::Findings& findings, const Wish& wish, const Granting& granting) {
  if (wish.holds_audit && wish.audit_service != granting.audit_service) {
    return Obstacle{
        reason::kUpdateFailed,
        fmt::format("it cannot change from {}; for another service, use another object", wish.audit_service), true,
        "spec.service"};
  }
  if (wish.holds_nothing() || findings.target() == granting.target) return std::nullopt;
  return Obstacle{reason::kUpdateFailed,
                  fmt::format("its identity cannot change: it grants on {}; for another resource, use another object",
                              Key::parse(findings.target()).name),
                  true, "spec.resourceRef"};
}

// Both lists hold one service's config, or none.
pb::Change audit_change(const json::array& wanted, const json::value* live, pb::Cause cause) {
  const auto logs_in = [](const json::array& configs) {
    const auto* logs = configs.empty() ? nullptr : member(&configs.front(), "auditLogConfigs");
    return logs ? to_text(*logs) : "null";
  };
  pb::Change change;
  change.set_path("spec.auditLogConfigs");
  change.set_from(logs_in(array_of(live)));
  change.set_to(logs_in(wanted));
  change.set_cause(cause);
  return change;
}

// One granting object. It makes no call: it tells its target what it wants, and reports what the target found.
class GrantPass {
 public:
  GrantPass(const World& world, const Object& object, std::int64_t now_ms)
      : world_(world),
        object_(object),
        policy_(policy_of(world, object)),
        now_ms_(now_ms),
        upgrade_seq_(world.state.head().upgrade_seq()),
        deleting_(is_deleting(object.state)),
        decision_{.findings = object.state.findings(), .steps = {Wait{}}},
        findings_(decision_.findings),
        wish_(Wish::of(findings_)) {}

  Decision run() {
    take_hold();
    if (object_.state.resumed()) confirm();
    const bool is_paused = policy_.mode == Mode::kPaused;
    const bool is_kept = deleting_ && (object_.state.abandon() || (!is_paused && policy_.abandon) ||
                                       own_mode(world_, object_) == Mode::kObserve);
    if (deleting_ && (is_kept || (wish_.holds_nothing() && !is_paused))) {
      decision_.steps = {Remove{is_kept ? "its grants were abandoned" : "it holds no grant"}};
      return std::move(decision_);
    }
    auto obstacle = deleting_ ? std::nullopt : wish_for_manifest();
    if (deleting_ && only_observes(world_.settings)) obstacle = deletion_held_by_mode();
    if (deleting_ && !is_paused && !obstacle)
      wish({}, Stance::kEnforces, wish_.holds_audit ? std::optional<json::array>(std::in_place) : std::nullopt,
           wish_.audit_service);
    if (is_paused) obstacle = {reason::kPaused, why_paused(), deleting_};
    if (obstacle) {
      wish_.stance = Stance::kHolds;
      decision_.blocked = decision_.steps.size() == 1 && (!is_paused || deleting_);
      report(obstacle->reason, obstacle->path.empty() ? obstacle->message : obstacle->path + ": " + obstacle->message,
             obstacle->lasting);
    } else {
      follow_target();
    }
    findings_.set_notes(wish_.text());
    return std::move(decision_);
  }

 private:
  void report(std::string_view why, std::string message, bool lasting = false) {
    set_status(findings_, object_.state, why, std::move(message), lasting, now_ms_);
  }

  void confirm() { findings_.mutable_settled()->set_upgrade_seq(upgrade_seq_); }

  std::string why_paused() const {
    const auto pause = pause_on(world_.state, object_.state.key());
    if (!pause) return "It is paused: its grants are neither added nor removed";
    return pause_text(*pause) + (deleting_ ? ". Its deletion waits" : "");
  }

  // Once the policy has been read for a wish, each of its grants is there or about to be written.
  void take_hold() {
    if (wish_.stance != Stance::kEnforces) return;
    const auto& target = target_of(world_.state, findings_.target());
    // That holds even if a later read has failed. Notes from before `seen_seq` have only `served_seq`.
    const auto& standing = target.standing;
    if ((target.findings().present() ? standing.served_seq : standing.seen_seq) < wish_.since_seq) return;
    wish_.held.insert(wish_.grants.begin(), wish_.grants.end());
    wish_.holds_audit = !wish_.audit_service.empty();
  }

  std::optional<Obstacle> wish_for_manifest() {
    const auto granting = resolve_granting(world_, object_, policy_);
    if (!granting) return granting.error();
    if (auto obstacle = check_same_policy(findings_, wish_, *granting)) return obstacle;
    findings_.set_target(granting->target);
    const bool is_whole = object_.key.kind == "IAMPolicy";
    auto obstacle = granting->obstacle;
    if (!obstacle && is_whole) obstacle = claim(granting->target, "the whole of that policy");
    if (const auto& service = granting->audit_service; !obstacle && !service.empty())
      obstacle = claim(granting->target + " audit " + service, "the audit config of " + service + " there");
    if (!obstacle && policy_.mode != Mode::kPaused) {
      obstacle = awaited_dependency(world_, object_, false);
      if (obstacle && wish_.holds_nothing()) foresee(*granting, is_whole);
    }
    // What it names is safe from other objects even while it cannot act itself.
    if (obstacle || policy_.mode == Mode::kPaused) {
      wish_.grants = granting->grants;
      return obstacle;
    }
    // To adopt a grant is to find it there first.
    const bool only_looks = policy_.mode == Mode::kObserve || (policy_.mode == Mode::kAdopt && !findings_.managed());
    wish(granting->grants, only_looks ? Stance::kObserves : Stance::kEnforces, granting->audit_configs,
         granting->audit_service);
    wish_.is_whole = is_whole;
    return std::nullopt;
  }

  std::optional<Obstacle> claim(const std::string& part, const std::string& in_words) {
    const auto claim = "iam/" + part;
    for (const auto& key : world_.state.linked(Link::kClaims, claim)) {
      if (key == object_.state.key() || is_deleting(*world_.state.object(key))) continue;
      decision_.steps = {Wait{now_ms_ + kRivalRetryMs}};
      return Obstacle{reason::kManagementConflict, title_of(key) + " already stands for " + in_words};
    }
    findings_.clear_claims();
    findings_.add_claims(claim);
    return std::nullopt;
  }

  // For a plan: the write that will follow once all that it refers to exists.
  void foresee(const Granting& granting, bool is_whole) {
    std::vector<Difference> differences;
    for (const auto& [id, grant] : granting.grants) {
      differences.push_back({decision_.changes.emplace_back(change_of(grant, true, pb::APPLY))});
    }
    const Outcome none;
    ProjectNumbers numbers(world_.state, object_.state);
    const Context context{world_, object_, *granting.kind, policy_, none, 0, numbers, granting.identity};
    auto policy = edited({}, granting.grants, {});
    const bool audits = !granting.audit_service.empty();
    if (audits) {
      policy[kAuditConfigs] = *granting.audit_configs;
      differences.push_back(
          {decision_.changes.emplace_back(audit_change(*granting.audit_configs, nullptr, pb::APPLY))});
    }
    auto intent = set_policy_intent(context, std::move(policy), nullptr, std::move(differences), audits);
    intent.set_purpose(pb::Intent::CREATE);
    if (is_whole) intent.add_risks("takes access away: any other grant that the policy has by then");
    decision_.steps.emplace_back(std::move(intent));
  }

  void wish(Grants grants, Stance stance, std::optional<json::array> audit_configs, std::string audit_service) {
    const auto before = wish_.text();
    const bool is_first_after_dump = object_.state.rebase_seq() > findings_.applied_seq();
    const bool lets_go = !deleting_ && (policy_.keep_on_remove || is_first_after_dump);
    if (lets_go) std::erase_if(wish_.held, [&](const auto& grant) { return !grants.contains(grant.first); });
    // Audit configs that the manifest has dropped are wished empty until they are seen so.
    if (!audit_configs && wish_.audit_configs && findings_.managed() && !lets_go && !deleting_) audit_configs.emplace();
    wish_.grants = std::move(grants);
    wish_.stance = stance;
    wish_.is_whole &= !deleting_;
    wish_.audit_configs = std::move(audit_configs);
    wish_.audit_service = std::move(audit_service);
    wish_.asked_seq = object_.state.asked_seq();
    if (wish_.text() != before) wish_.since_seq = world_.state.head().seq();
    findings_.set_applied_seq(object_.state.applied_seq());
    findings_.set_managed(stance == Stance::kEnforces);
  }

  void follow_target() {
    const auto& known = target_of(world_.state, findings_.target());
    const auto& target = known.findings();
    const auto& standing = known.standing;
    const auto working = deleting_ ? reason::kDeleting : reason::kUpdating;
    if (standing.served_seq < wish_.since_seq) return report(working, "Waiting for the policy to be read");

    const auto& status = target.status();
    const auto pass_on = [&] {
      report(status.reason() == reason::kUpdateFailed && deleting_ ? reason::kDeleteFailed : status.reason(),
             status.message(), status.lasting());
    };
    if (!target.present() && !(deleting_ && status.reason() == reason::kNotFound)) {
      decision_.blocked = true;
      // The grants have gone with the resource, whichever version looks.
      if (status.reason() == reason::kNotFound && findings_.has_settled()) confirm();
      return pass_on();
    }
    const bool may_be_held = is_unconfirmed(object_.state, upgrade_seq_) && !object_.state.resumed();
    if (may_be_held && standing.upgrade_seq != upgrade_seq_) return;
    note_changes(standing);
    if (decision_.changes.empty() && deleting_) {
      decision_.steps = {Remove{"its grants were removed, unless another object wants them"}};
    } else if (decision_.changes.empty()) {
      settle(target);
    } else if (may_be_held && wish_.stance == Stance::kEnforces) {
      set_drift(findings_, {}, now_ms_);
      report(reason::kUpgradeHeld, held_by_upgrade().message, true);
    } else if (const auto* rejection = rejection_in(standing)) {
      report(reason::kUpdateFailed, "Update call failed: " + text_in(rejection, "message"),
             is_true(member(rejection, "lasting")));
    } else if (wish_.stance == Stance::kObserves && policy_.mode == Mode::kAdopt) {
      decision_.blocked = true;
      report(reason::kNotFound, "The policy differs, and in this kedge/mode it must match before it is adopted", true);
    } else if (wish_.stance == Stance::kObserves) {
      report(reason::kDrifted, "It is only observed, and the policy differs", true);
    } else if (status.reason() == reason::kUpdating || status.ready()) {
      report(working, "Updating the policy");
    } else {
      pass_on();
    }
  }

  const json::value* rejection_in(const Standing& standing) const {
    for (const auto& [id, grant] : wish_.grants) {
      if (const auto* rejection = standing.rejected.if_contains(id)) return rejection;
    }
    return nullptr;
  }

  void note_changes(const Standing& standing) {
    const bool is_drift =
        !deleting_ && (wish_.stance == Stance::kObserves || findings_.settled().manifest() == object_.state.manifest());
    const auto cause = deleting_ ? pb::DELETION : is_drift ? pb::DRIFT : pb::APPLY;
    auto& changes = decision_.changes;
    for (const auto& [id, grant] : wish_.grants) {
      if (standing.missing.contains(id)) changes.push_back(change_of(grant, true, cause));
    }
    for (const auto& [id, grant] : wish_.is_whole ? standing.surplus : wish_.held) {
      if (standing.surplus.contains(id)) changes.push_back(change_of(grant, false, cause));
    }
    if (!wish_.audit_service.empty()) {
      if (const auto* live = standing.unmet_audits.if_contains(wish_.audit_id()))
        changes.push_back(audit_change(wish_.audit_configs.value_or(json::array()), live, cause));
    } else if (wish_.audit_configs && standing.audit_differs) {
      auto& change = changes.emplace_back();
      change.set_path("spec.auditConfigs");
      change.set_to(to_text(*wish_.audit_configs));
      change.set_cause(cause);
    }
    if (wish_.stance == Stance::kEnforces) {
      std::erase_if(wish_.held, [&](const auto& grant) {
        return !wish_.grants.contains(grant.first) && !standing.surplus.contains(grant.first);
      });
    }
    set_drift(findings_,
              is_drift && !changes.empty() ? Paths{wish_.audit_service.empty() ? "bindings" : "spec.auditLogConfigs"}
                                           : Paths{},
              now_ms_);
  }

  void settle(const pb::Findings& target) {
    findings_.mutable_settled()->set_manifest(object_.state.manifest());
    confirm();
    findings_.set_seen(true);
    if (policy_.mode == Mode::kAdopt) {
      findings_.set_managed(true);
      wish_.stance = Stance::kEnforces;
      take_hold();
    }
    if (wish_.audit_service.empty() && !find(object_.manifest, "spec.auditConfigs")) wish_.audit_configs.reset();
    report(reason::kUpToDate, "The resource is up to date");
    if (object_.kind->file().status().empty()) return;
    json::object fields = parse_or_empty(target.status().fields());
    fields["lastAppliedBindings"] = bindings_of(wish_.grants);
    findings_.mutable_status()->set_fields(to_text(fields));
  }

  const World& world_;
  const Object& object_;
  const Policy policy_;
  std::int64_t now_ms_;
  std::uint64_t upgrade_seq_;
  bool deleting_;
  Decision decision_;
  pb::Findings& findings_;
  Wish wish_;
};

}  // namespace

Decision decide_grant(const World& world, const Object& object, std::int64_t now_ms) {
  return GrantPass(world, object, now_ms).run();
}

std::expected<std::string, Obstacle> check_grant(const World& world, const Object& object, pb::Findings* past) {
  const auto granting = resolve_granting(world, object, policy_of(world, object));
  // What is referred to may be applied later, and a member that is wrong fails by itself.
  if (!granting && (granting.error().reason == reason::kDependencyNotFound ||
                    granting.error().reason == reason::kDependencyNotReady))
    return "";
  if (!granting) return std::unexpected(granting.error());
  if (past) {
    past->set_target(granting->target);
    past->set_managed(true);
    past->set_seen(true);
    past->set_notes(Wish{.grants = granting->grants,
                         .held = granting->grants,
                         .audit_service = granting->audit_service,
                         .holds_audit = !granting->audit_service.empty()}
                        .text());
  }
  const auto& findings = object.state.findings();
  if (auto obstacle = check_same_policy(findings, Wish::of(findings), *granting)) return std::unexpected(*obstacle);
  return granting->target;
}

void inherit_grants(const World& world, const Object& heir, const std::vector<SharedObject>& leaving,
                    pb::Findings& inherited) {
  const auto granting = resolve_granting(world, heir, policy_of(world, heir));
  if (!granting) return;
  auto ours = Wish::of(inherited);
  for (const auto& old : leaving) {
    if (granting->target != old->findings().target()) continue;
    const auto theirs = Wish::of(old->findings());
    for (const auto& grant : granting->grants) {
      if (theirs.held.contains(grant.first) ||
          (theirs.stance == Stance::kEnforces && theirs.grants.contains(grant.first)))
        ours.held.insert(grant);
    }
  }
  if (ours.held.empty()) return;
  inherited.set_target(granting->target);
  inherited.set_notes(ours.text());
}

}  // namespace kedge
