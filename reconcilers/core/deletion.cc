#include "reconcilers/core/deletion.h"

#include "reconcilers/core/mode.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/requests.h"

namespace kedge {
namespace {

// Why the resource is to stay, or "".
std::string why_kept(Pass& pass) {
  if (pass.object.state.abandon()) return "the resource was abandoned, as asked";
  if (pass.policy.abandon || pass.family.abandons(pass.object))
    return "the resource was abandoned, as its deletion policy says";
  if (own_mode(pass.world, pass.object) == Mode::kObserve)
    return "the resource was only observed, and is left as it is";
  return {};
}

// Only those that are on their way out count: an object that stays could hold this one up for ever.
std::optional<Obstacle> awaited_referrer(const Pass& pass) {
  const auto& state = pass.world.state;
  for (const auto& key : referrers_of(state, pass.object.state)) {
    const auto referrer = state.object(key);
    if (!referrer || !is_deleting(*referrer) || leads_to(state, pass.object.state.key(), key)) continue;
    return Obstacle{reason::kDeleting, "Waiting for " + title_of(key) + " to be deleted first", false};
  }
  return std::nullopt;
}

// The journal's name for it is all that deleting needs; its manifest's references may be gone.
Search places_of(Pass& pass) {
  Search search{
      .places = {pass.context.identity}, .unique = parse_or_empty(pass.findings().unique()), .keeps_id = true};
  if (auto moved = Identity::parse(pass.kind, pass.last_intent().destination())) search.places.push_back(*moved);
  return search;
}

// It is too late to keep a resource whose delete may have reached the cloud.
bool may_be_deleted(const Pass& pass) {
  return pass.last_intent().purpose() == pb::Intent::DELETE && pass.last.result != Outcome::Result::kFailed;
}

void let_go(Pass& pass, std::string_view outcome) {
  pass.decision.steps.emplace_back().emplace<Remove>().outcome = outcome;
}

}  // namespace

std::optional<std::string> why_precious(const World& world, const Object& object) {
  if (!object.kind || !object.kind->is_precious()) return std::nullopt;
  const auto policy = policy_of(world, object);
  // A daemon that only observes keeps a deletion for when it enforces.
  const bool is_observed = policy.mode == Mode::kObserve && world.settings.mode() != "observe";
  if (policy.abandon || family_of(*object.kind)->abandons(object) || is_observed) return std::nullopt;
  return object.kind->file().nature() == pb::Kind::PURCHASE ? "is a purchase" : "holds data";
}

void decide_deletion(Pass& pass) {
  auto& findings = pass.findings();
  const bool is_paused = pass.policy.mode == Mode::kPaused;
  const auto kept = why_kept(pass);
  if (!kept.empty() && (!is_paused || pass.object.state.abandon())) {
    return let_go(pass,
                  may_be_deleted(pass) ? "it was to be kept after all, but the resource's delete had been sent" : kept);
  }
  if (is_paused && holds_still(pass)) return;
  if (is_paused) return pass.block({reason::kPaused, "It is paused; its deletion goes on once it is not"});
  if (pass.follow_write()) return;

  if (pass.context.identity.name.empty() || (!findings.managed() && !findings.create_sent())) {
    return let_go(pass, "it never created or adopted a resource, so none was deleted");
  }
  if (auto obstacle = check_fence(pass.world, pass.object, pass.context.identity)) {
    return pass.block({reason::kDeleteFailed, obstacle->message});
  }
  if (pass.back_off() || pass.look(places_of(pass))) return;

  const auto& sighting = pass.sighting();
  if (sighting.result == Sighting::Result::kAbsent) {
    // A late create would leave a resource behind, and a late delete would hit that of the next object.
    if (pass.outwait_doubt(pass.doubt() && pass.doubt()->creates)) {
      return pass.report(reason::kDeleting, "Waiting until a write that got no answer can no longer land");
    }
    return let_go(pass, may_be_deleted(pass) ? "the resource was deleted" : "the resource was already gone");
  }
  findings.set_name(sighting.identity.name);
  pass.context.identity = sighting.identity;
  auto intents = pass.family.remove(pass.context, sighting.resource);
  if (pass.look_up_numbers()) return;
  if (!intents) return pass.block(intents.error());
  if (intents->empty()) return let_go(pass, "the resource stays, since it cannot or need not be deleted");
  for (auto& intent : *intents) intent.set_cause(pb::DELETION);
  if (only_observes(pass.world.settings)) return pass.write_after(deletion_held_by_mode(), std::move(*intents));
  if (const auto obstacle = awaited_referrer(pass)) return pass.write_after(*obstacle, std::move(*intents));
  pass.write(std::move(*intents));
}

}  // namespace kedge
