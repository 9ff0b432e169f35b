#include "reconcilers/core/consent.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/ownership.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// In more time than this, someone could have merged or used up what an unanswered create made.
constexpr std::int64_t kLongestBlindMs = 300'000;

// A change to the resource that is no new drift, such as to a field that the manifest leaves alone, ends no hold.
bool differs_as_when_held(const Pass& pass) {
  const auto& before = pass.object.state.findings();
  const auto& why = before.status().reason();
  return (why == reason::kUpgradeHeld || why == reason::kPaused || why == reason::kPending) &&
         !before.drift().empty() && std::ranges::equal(before.drift(), pass.decision.findings.drift());
}

}  // namespace

pb::Settled settling_of(const Pass& pass) {
  const auto& sighting = pass.sighting();
  pb::Settled settled;
  settled.set_manifest(pass.object.state.manifest());
  settled.set_resolved(digest(canonical(pass.context.desired)));
  settled.set_live(digest(sighting.identity.name + canonical(writable_part(pass.kind.fields(), sighting.resource))));
  settled.set_write(pass.last_intent().number());
  settled.set_upgrade_seq(pass.world.state.head().upgrade_seq());
  return settled;
}

void carry_over_settled(Pass& pass) {
  const auto& object = pass.object.state;
  const auto& settled = object.findings().settled();
  const auto& status = object.findings().status();
  const bool was_at_rest = status.ready() || status.reason() == reason::kUpgradeHeld ||
                           (status.reason() == reason::kPaused && object.findings().drift().empty());
  if (!was_at_rest || settled.manifest() != object.manifest() || settled.write() != pass.last_intent().number()) return;
  const auto upgrade_seq = pass.world.state.head().upgrade_seq();
  if (settled.upgrade_seq() == upgrade_seq || pass.context.identity.name.empty()) return;

  Pass before(pass.world, pass.object, pass.now_ms);
  auto resolved = resolve(pass.world, pass.object, before.context.identity);
  if (!resolved || resolved->pending) return;
  before.context.desired = std::move(resolved->desired);
  if (before.look({.places = {before.context.identity}}) || before.sighting().result != Sighting::Result::kPresent ||
      before.sighting().seq > upgrade_seq)
    return;
  auto& carried = *pass.findings().mutable_settled() = settling_of(before);
  carried.set_upgrade_seq(object.findings().settled().upgrade_seq());
}

void give_causes(const Pass& pass, const Ownership& ownership, Diff& diff) {
  const auto& settled = pass.decision.findings.settled();
  const bool observes = pass.policy.mode == Mode::kObserve;
  if (diff.differences.empty() || (settled.manifest().empty() && !observes)) return;
  const bool is_same = settled.manifest() == pass.object.state.manifest();
  const auto earlier = is_same || observes
                           ? std::nullopt
                           : diff_under(pass.context, settled.manifest(), pass.sighting().resource, ownership);
  const bool references_moved = is_same && settled.resolved() != settling_of(pass).resolved();
  for (auto& difference : diff.differences) {
    const auto* field = difference.field;
    if (references_moved && field && (field->is_reference() || field->is_sensitive())) {
      difference.change.set_cause(pb::REFERENCE);
    } else if (is_same || observes ||
               (earlier && difference.value.empty() && has_change(*earlier, difference.change))) {
      difference.change.set_cause(pb::DRIFT);
    }
  }
}

std::optional<Obstacle> awaited_consent(const Pass& pass, const Diff& diff) {
  for (const auto& difference : diff.differences) {
    const auto& change = difference.change;
    const auto allows = [&](const std::string& path) { return covers(path, change.path()); };
    if (std::ranges::any_of(pass.policy.may_destroy, allows)) continue;
    const auto advice = "annotate the object with kedge/allow-destroy: " + change.path();
    if (change.harm() == pb::Risk::DESTROYS_DATA)
      return Obstacle{reason::kNeedsConsent, "This would destroy data. To allow it, " + advice};
    if (!difference.needs_consent) continue;
    const auto why =
        difference.field && difference.field->spec->no_repair()
            ? fmt::format("{} is {}, which it may have become by itself. Put that in the manifest or, to replace it",
                          change.path(), change.from())
            : fmt::format("The change of {} may break what relies on it. To allow it", change.path());
    return Obstacle{reason::kNeedsConsent, fmt::format("{}, {}", why, advice)};
  }
  // All that the last settling rested on is the same, so it is kedge that has changed its mind.
  const auto& settled = pass.decision.findings.settled();
  auto now = settling_of(pass);
  const bool is_upgraded = now.upgrade_seq() != settled.upgrade_seq();
  now.set_upgrade_seq(settled.upgrade_seq());
  if (differs_as_when_held(pass)) now.set_live(settled.live());
  if (!is_upgraded || pass.object.state.resumed() || now.SerializeAsString() != settled.SerializeAsString())
    return std::nullopt;
  return held_by_upgrade();
}

Obstacle held_by_upgrade() {
  return Obstacle{reason::kUpgradeHeld,
                  "Neither the manifest nor the resource has changed, but this version of kedge or of the kind "
                  "would write to it. See `kedge plan`, and allow it with `kedge resume`"};
}

std::optional<Obstacle> awaited_consent_to_create(const Pass& pass) {
  const auto& findings = pass.decision.findings;
  const auto& name = pass.context.identity.name;
  const auto* advice = "to make it, give the annotation kedge/recreate a new value";
  // A read cannot find what was made after the backup under an id that the server picked.
  if (pass.kind.api().server_id() && pass.object.state.applied_seq() < pass.world.state.head().restored_seq()) {
    return Obstacle{reason::kNeedsConsent, fmt::format("It may have been made since the backup, under an id that kedge "
                                                       "does not know. If so, give that in spec.resourceID; if not, {}",
                                                       advice)};
  }
  if (!pass.policy.recreate.empty() && pass.policy.recreate != findings.recreate_spent()) return std::nullopt;
  if (findings.seen() && (pass.kind.file().nature() != pb::Kind::REPLACEABLE || pass.kind.api().server_id())) {
    return Obstacle{reason::kNeedsConsent,
                    fmt::format("{} existed, and is gone. A new one would not be the same: {}", name, advice)};
  }
  const auto& write = pass.object.state.write();
  const bool is_in_doubt = pass.last.result == Outcome::Result::kUnknown &&
                           write.intent().purpose() == pb::Intent::CREATE && !write.intent().repeatable();
  if (is_in_doubt && pass.sighting().began_ms - write.time_ms() > kLongestBlindMs) {
    return Obstacle{
        reason::kNeedsConsent,
        fmt::format("The create of {} got no answer, and too long has passed to tell that it had no effect: {}", name,
                    advice)};
  }
  return std::nullopt;
}

}  // namespace kedge
