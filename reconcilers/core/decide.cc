#include "reconcilers/core/decide.h"

#include <algorithm>

#include "reconcilers/core/consent.h"
#include "reconcilers/core/convergence.h"
#include "reconcilers/core/deletion.h"
#include "reconcilers/core/mode.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/core/status.h"
#include "reconcilers/iam/iam.h"

namespace kedge {
namespace {

// It stands for nothing in the cloud, but it may still be needed by objects on their way out: for a deletion policy, or
// for credentials.
Decision decide_local(const World& world, const Object& object, std::int64_t now_ms) {
  Decision decision{.findings = object.state.findings(), .steps = {Wait{}}};
  const auto needs_it = [&](const std::string& key) {
    return object.key.kind == kSecretKind
               ? key.starts_with(kProviderConfigKind) && is_deleting(*world.state.object(key))
               : object.key.kind == kNamespaceKind || is_deleting(*world.state.object(key));
  };
  if (!is_deleting(object.state)) {
    set_status(decision.findings, object.state, reason::kUpToDate, "It is stored", false, now_ms);
  } else if (std::ranges::any_of(world.state.linked(Link::kRefers, object.state.key()), needs_it)) {
    set_status(decision.findings, object.state, reason::kDeleting, "Waiting for its objects to be deleted", false,
               now_ms);
  } else {
    decision.steps = {Remove{"it stood for no resource"}};
  }
  return decision;
}

Decision decide_by_kind(const World& world, const Object& object, std::int64_t now_ms) {
  if (object.key.kind == kPolicyKind) return decide_policy(world, object, now_ms);
  if (!object.kind) return decide_local(world, object, now_ms);
  if (auto decision = family_of(*object.kind)->decide(world, object, now_ms)) return std::move(*decision);
  Pass pass(world, object, now_ms);
  if (pass.findings().status().reason() == reason::kPaused)
    pass.report(reason::kPending, "It is no longer paused, and its resource has yet to be read");
  carry_over_settled(pass);
  // Its calls would otherwise be made with the daemon's own credentials.
  if (const auto credentials = credentials_of(world, object);
      !credentials && credentials.error().reason == reason::kSecretLost && pass.policy.mode != Mode::kPaused &&
      !object.state.abandon()) {
    pass.block(credentials.error());
  } else {
    is_deleting(object.state) ? decide_deletion(pass) : decide_convergence(pass);
  }
  return pass.finish();
}

}  // namespace

Decision decide(const World& world, const Object& object, std::int64_t now_ms) {
  auto decision = decide_by_kind(world, object, now_ms);
  if (only_observes(world.settings)) withhold_write(decision, object, now_ms);
  return decision;
}

}  // namespace kedge
