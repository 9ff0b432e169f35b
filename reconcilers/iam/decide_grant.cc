#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/resolve.h"
#include "reconcilers/core/status.h"
#include "reconcilers/iam/iam.h"
#include "reconcilers/iam/wishes.h"

namespace kedge {
namespace {

using Stance = Wish::Stance;

std::optional<Obstacle> check_same_policy(const pb::Findings& findings, const Granting& granting) {
  if (!findings.managed() || findings.target() == granting.target) return std::nullopt;
  return Obstacle{reason::kUpdateFailed,
                  fmt::format("its identity cannot change: it grants on {}; for another resource, use another object",
                              Key::parse(findings.target()).name),
                  true, "spec.resourceRef"};
}

// One granting object. It makes no call: it tells its target what it wants, and reports what the target found.
class GrantPass {
 public:
  GrantPass(const World& world, const Object& object, std::int64_t now_ms)
      : world_(world),
        object_(object),
        policy_(policy_of(world, object)),
        now_ms_(now_ms),
        decision_{.findings = object.state.findings(), .steps = {Wait{}}},
        findings_(decision_.findings),
        wish_(Wish::of(findings_)) {}

  Decision run() {
    const bool deleting = is_deleting(object_.state);
    const bool is_kept = object_.state.abandon() ||
                         ((policy_.abandon || policy_.mode == Mode::kObserve) && policy_.mode != Mode::kPaused);
    if (deleting && (is_kept || findings_.target().empty())) {
      decision_.steps = {Remove{is_kept ? "its grants were abandoned" : "it never granted anything"}};
      return std::move(decision_);
    }
    auto obstacle = policy_.mode == Mode::kPaused
                        ? Obstacle{reason::kPaused, "It is paused: its grants are neither added nor removed", deleting}
                        : std::optional<Obstacle>();
    if (!obstacle && deleting) wish({}, Stance::kEnforces, std::nullopt);
    if (!obstacle && !deleting) obstacle = wish_for_manifest();
    if (obstacle) {
      wish_.stance = Stance::kHolds;
      decision_.blocked = decision_.steps.size() == 1 && (obstacle->reason != reason::kPaused || deleting);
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

  std::optional<Obstacle> wish_for_manifest() {
    const auto granting = resolve_granting(world_, object_, policy_);
    if (!granting) return granting.error();
    if (auto obstacle = check_same_policy(findings_, *granting)) return obstacle;
    const bool is_whole = object_.key.kind == "IAMPolicy";
    if (auto obstacle = is_whole ? claim_whole(granting->target) : std::nullopt) return obstacle;
    if (auto obstacle = awaited_dependency(world_, object_, !findings_.managed())) {
      if (!findings_.managed()) foresee(*granting);
      return obstacle;
    }
    findings_.set_target(granting->target);
    std::optional<json::array> audit_configs;
    if (const auto* given = find(object_.manifest, "spec.auditConfigs")) audit_configs.emplace(array_of(given));
    // To adopt a grant is to find it there first.
    const bool only_looks = policy_.mode == Mode::kObserve || (policy_.mode == Mode::kAdopt && !findings_.managed());
    wish(granting->grants, only_looks ? Stance::kObserves : Stance::kEnforces, std::move(audit_configs));
    wish_.is_whole = is_whole;
    return std::nullopt;
  }

  std::optional<Obstacle> claim_whole(const std::string& target) {
    const auto claim = "iam/" + target;
    for (const auto& key : world_.state.linked(Link::kClaims, claim)) {
      if (key == object_.state.key()) continue;
      decision_.steps = {Wait{now_ms_ + 30'000}};
      return Obstacle{reason::kManagementConflict, title_of(key) + " already stands for the whole of that policy"};
    }
    findings_.clear_claims();
    findings_.add_claims(claim);
    return std::nullopt;
  }

  // For a plan: the write that will follow once the resource exists.
  void foresee(const Granting& granting) {
    std::vector<Difference> differences;
    for (const auto& [id, grant] : granting.grants) {
      differences.push_back({decision_.changes.emplace_back(change_of(grant, true, pb::APPLY))});
    }
    const Outcome none;
    ProjectNumbers numbers(world_.state, object_.state);
    const Context context{world_, object_, *granting.kind, policy_, none, 0, numbers, granting.identity};
    auto intent = set_policy_intent(context, edited({}, granting.grants, {}), nullptr, std::move(differences), false);
    intent.set_purpose(pb::Intent::CREATE);
    decision_.steps.emplace_back(std::move(intent));
  }

  void wish(Grants grants, Stance stance, std::optional<json::array> audit_configs) {
    const auto before = wish_.text();
    const bool deleting = is_deleting(object_.state);
    const bool lets_go = !deleting && (policy_.keep_on_remove || object_.state.rebase_seq() > findings_.applied_seq());
    if (findings_.managed() && stance == Stance::kEnforces && !lets_go) wish_.past.merge(wish_.grants);
    std::erase_if(wish_.past, [&](const auto& grant) { return grants.contains(grant.first); });
    wish_.grants = std::move(grants);
    wish_.stance = stance;
    wish_.is_whole &= !deleting;
    wish_.audit_configs = std::move(audit_configs);
    wish_.asked_seq = object_.state.asked_seq();
    if (wish_.text() != before) wish_.since_seq = world_.state.head().seq();
    findings_.set_applied_seq(object_.state.applied_seq());
    findings_.set_managed(stance == Stance::kEnforces);
  }

  void follow_target() {
    const bool deleting = is_deleting(object_.state);
    const auto target = world_.state.object(findings_.target()).value_or(pb::ObjectState());
    const auto standing = Standing::of(parse_object(target.findings().notes()).value_or(json::object()));
    const auto working = deleting ? reason::kDeleting : reason::kUpdating;
    if (standing.served_seq < wish_.since_seq) return report(working, "Waiting for the policy to be read");

    const auto& status = target.findings().status();
    const auto pass_on = [&] {
      report(status.reason() == reason::kUpdateFailed && deleting ? reason::kDeleteFailed : status.reason(),
             status.message(), status.lasting());
    };
    if (!target.findings().present() && !(deleting && status.reason() == reason::kNotFound)) {
      decision_.blocked = true;
      return pass_on();
    }
    note_changes(standing);
    if (decision_.changes.empty())
      return deleting ? void(decision_.steps = {Remove{"its grants were removed, unless another object wants them"}})
                      : settle(target);
    for (const auto& [id, grant] : wish_.grants) {
      if (const auto* rejection = standing.rejected.if_contains(id)) {
        return report(reason::kUpdateFailed, "Update call failed: " + text_of(member(rejection, "message")),
                      is_true(member(rejection, "lasting")));
      }
    }
    if (wish_.stance == Stance::kObserves && policy_.mode == Mode::kAdopt) {
      decision_.blocked = true;
      return report(reason::kNotFound, "The policy differs, and in this kedge/mode it must match before it is adopted",
                    true);
    }
    if (wish_.stance == Stance::kObserves)
      return report(reason::kDrifted, "It is only observed, and the policy differs", true);
    status.reason() == reason::kUpdating || status.ready() ? report(working, "Updating the policy") : pass_on();
  }

  void note_changes(const Standing& standing) {
    const bool is_drift = !is_deleting(object_.state) && (wish_.stance == Stance::kObserves ||
                                                          findings_.settled().manifest() == object_.state.manifest());
    const auto cause = is_deleting(object_.state) ? pb::DELETION : is_drift ? pb::DRIFT : pb::APPLY;
    auto& changes = decision_.changes;
    for (const auto& [id, grant] : wish_.grants) {
      if (standing.missing.contains(id)) changes.push_back(change_of(grant, true, cause));
    }
    for (const auto& [id, grant] : standing.surplus) {
      if (wish_.is_whole || wish_.past.contains(id)) changes.push_back(change_of(grant, false, cause));
    }
    if (wish_.audit_configs && standing.audit_differs) {
      auto& change = changes.emplace_back();
      change.set_path("spec.auditConfigs");
      change.set_to(to_text(*wish_.audit_configs));
      change.set_cause(cause);
    }
    std::erase_if(wish_.past, [&](const auto& grant) { return !standing.surplus.contains(grant.first); });
    findings_.clear_drift();
    if (is_drift && !changes.empty()) findings_.add_drift("bindings");
    if (findings_.drift().empty() || findings_.drift_since_ms() == 0)
      findings_.set_drift_since_ms(findings_.drift().empty() ? 0 : now_ms_);
  }

  void settle(const pb::ObjectState& target) {
    findings_.mutable_settled()->set_manifest(object_.state.manifest());
    findings_.set_seen(true);
    if (policy_.mode == Mode::kAdopt) {
      findings_.set_managed(true);
      wish_.stance = Stance::kEnforces;
    }
    report(reason::kUpToDate, "The resource is up to date");
    if (object_.kind->file().status().empty()) return;
    json::object fields = parse_object(target.findings().status().fields()).value_or(json::object());
    fields["lastAppliedBindings"] = bindings_of(wish_.grants);
    findings_.mutable_status()->set_fields(to_text(fields));
  }

  const World& world_;
  const Object& object_;
  const Policy policy_;
  std::int64_t now_ms_;
  Decision decision_;
  pb::Findings& findings_;
  Wish wish_;
};

}  // namespace

Decision decide_grant(const World& world, const Object& object, std::int64_t now_ms) {
  return GrantPass(world, object, now_ms).run();
}

std::optional<Obstacle> check_grant(const World& world, const Object& object, pb::Findings* past) {
  const auto granting = resolve_granting(world, object, policy_of(world, object));
  // A member that is wrong fails by itself, and what is referred to may be applied later.
  if (!granting)
    return granting.error().reason == reason::kDependencyInvalid || granting.error().path == "metadata"
               ? std::optional(granting.error())
               : std::nullopt;
  if (past) {
    past->set_target(granting->target);
    past->set_managed(true);
    past->set_seen(true);
    past->set_notes(Wish{.stance = Stance::kHolds, .grants = granting->grants}.text());
  }
  return check_same_policy(object.state.findings(), *granting);
}

}  // namespace kedge
