#include "tests/simulation/simulator/story/ending.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "reconcilers/schema/text.h"
#include "tests/simulation/simulator/story/asking.h"
#include "tests/simulation/simulator/story/demands.h"
#include "tests/simulation/simulator/story/grants.h"
#include "tests/simulation/simulator/story/probes.h"

namespace kedge::simulator {
namespace {

constexpr std::int64_t kRoundMs = 180'000;
constexpr std::int64_t kLongestResyncMs = 900'000;
constexpr std::int64_t kPatienceMs = 14'400'000;  // Four hours: a Retry-After alone may take one.
constexpr std::int64_t kRestMs = 1'800'000;       // three resyncs on average, and never less than two

// One thing that the end of a story promises. `failure` is empty if it holds.
struct Finding {
  std::string_view invariant;
  std::string failure;
};

void judge_fields(const Thing& thing, std::vector<Finding>& findings) {
  const auto& wishes = thing.wishes;
  for (const auto& [place, demand] : wishes.demands) {
    if (is_met(demand, *thing.view)) continue;
    const auto* actual = value_in(*thing.view, demand.place);
    findings.push_back(
        {invariant::kConverges,
         fmt::format("{} is {}, not {}", place, actual ? to_text(*actual) : "absent", to_text(demand.value))});
  }
  for (const auto& [place, demand] : wishes.given) {
    if (wishes.demands.contains(place) || demand.stays || thing.touched.contains(place)) continue;
    findings.push_back({invariant::kCleared, lingers(demand, *thing.view)
                                                 ? fmt::format("{} is still {}", place, to_text(demand.value))
                                                 : ""});
  }
  if (thing.kind->name() == kVmKind && wishes.may_stop)
    findings.push_back(
        {invariant::kRestarted, thing.is_stopped_by_kedge ? "kedge stopped it, and has not started it" : ""});
}

// A kind without a delete may have a call of its own in that place.
bool can_be_deleted(const pb::Api& api) {
  return api.has_delete_() || std::ranges::any_of(api.calls(), [](const auto& call) { return call.verb() != "GET"; });
}

std::vector<Finding> judge(Cast& cast, const Thing& thing) {
  std::vector<Finding> findings;
  const auto& api = thing.kind->api();
  if (thing.kind->is_grant()) {
    findings.push_back({invariant::kConverges, grant_shortfall(cast, thing)});
  } else if (thing.is_kept()) {
    findings.push_back({invariant::kConverges, thing.view ? "" : "its resource does not exist"});
    if (thing.view) judge_fields(thing, findings);
  } else if (thing.wishes.fate == Wishes::Fate::kAbandoned) {
    // The watch has failed the run if kedge deleted it.
    if (thing.view) findings.push_back({invariant::kAbandonedStays, ""});
  } else if (can_be_deleted(api) && !thing.is_adopted) {
    findings.push_back({invariant::kDeletedIsGone, thing.view ? "its resource is still there" : ""});
  }
  if (thing.is_kept()) {
    findings.push_back({invariant::kConverges, cast.complaint(thing) ? "it is not ready" : ""});
  } else if (cast.stage.get(thing.wishes.key)) {
    findings.push_back({invariant::kDeletedIsGone, "the object is still there"});
  }
  return findings;
}

bool is_done(Cast& cast, const Thing& thing) {
  return std::ranges::all_of(judge(cast, thing), [](const Finding& finding) { return finding.failure.empty(); });
}

void unlock(Cast& cast, const Thing& thing) {
  if (thing.is_kept() || !thing.view) return;
  const json::value resource = *thing.view;
  if (!satisfies(&resource, thing.variant->unlock))
    cast.by_hand(thing.kind, "PATCH", thing.name(), thing.variant->unlock);
}

// A setting of the user's own holds up other work, as the manual says that it does.
void relent(Cast& cast, Thing& thing, std::string_view path, std::string_view from, std::string_view to) {
  if (!thing.is_kept() || !thing.view || text_at(*thing.view, path) != from) return;
  auto manifest = thing.wishes.manifest;
  put(manifest.at("spec").as_object(), split(path, '.'), json::string(to));
  if (manifest != thing.wishes.manifest && ask_for(cast, thing, manifest))
    cast.stage.count("invariant", invariant::kWaitsForCause);
}

// An object that is deleted before it has adopted its resource leaves that behind, where it may be in the way.
void clear_leftovers(Cast& cast, Thing& thing) {
  const auto dependents = cast.with_dependents(thing);
  for (const auto* left : dependents | std::views::drop(1) | std::views::reverse) {
    if (left->is_adopted && left->wishes.fate == Wishes::Fate::kDeleted && left->view &&
        left->kind->api().has_delete_() && !cast.stage.get(left->wishes.key))
      cast.by_hand(left->kind, "DELETE", text_at(*left->view, "storedAs"));
  }
}

// The server picks the id and its answer was lost, so kedge cannot tell which resource, if any, is its own.
void settle_lost_create(Cast& cast, Thing& thing) {
  cast.stage.count("invariant", invariant::kWaitsForCause);
  const auto fate = thing.wishes.fate;
  auto manifest = thing.wishes.manifest;
  if (thing.view) {
    const auto name = text_at(*thing.view, "storedAs");
    if (thing.is_kept()) {
      manifest.at("spec").as_object()["resourceID"] = short_name(name);
      ask_for(cast, thing, manifest);
      return;
    }
    thing.kind->api().has_delete_() ? cast.by_hand(thing.kind, "DELETE", name)
                                    : cast.by_hand(thing.kind, "PATCH", name, {{"state", "DESTROYED"}});
  }
  ask(cast, {.deletions = {&thing}, .abandon = true});
  cast.stage.run(kRoundMs);
  thing.wishes.fate = fate;
  if (thing.is_kept()) ask_for(cast, thing, manifest);
}

// A change that the API refuses for good fails again, and the story with it.
void try_again(Cast& cast, Thing& thing) {
  auto manifest = thing.wishes.manifest;
  annotate(manifest, "example.com/try", std::to_string(++cast.last_number));
  if (ask_for(cast, thing, manifest)) cast.stage.count("invariant", invariant::kWaitsForCause);
}

void help(Cast& cast, Thing& thing) {
  const auto complaint = cast.complaint(thing).value_or("");
  if (complaint.contains("cannot tell whether it is version") || complaint.contains("no answer gave its id"))
    return settle_lost_create(cast, thing);
  if (complaint.starts_with("DeleteFailed")) clear_leftovers(cast, thing);
  for (auto* target : thing.targets) {
    if (thing.kind->api().lock().empty()) break;
    relent(cast, *target, "settings.activationPolicy", "NEVER", "ALWAYS");
    if (!thing.is_kept()) unlock(cast, *target);
  }
  if (!thing.is_kept()) return unlock(cast, thing);
  if (complaint.contains("not stopped again until the manifest changes")) try_again(cast, thing);
  if (complaint.contains("default root user")) relent(cast, thing, "settings.activationPolicy", "NEVER", "ALWAYS");
  if (complaint.contains("protected")) relent(cast, thing, "deletionProtection", "PROTECTED", "UNPROTECTED");
  if (!complaint.starts_with("NeedsConsent") && !complaint.contains("kedge/recreate")) return;
  const auto manifest = with_consent(cast, thing);
  if (manifest && ask_for(cast, thing, *manifest)) cast.stage.count("invariant", invariant::kWaitsForCause);
}

// A status may be older than the last drift, so all must be well twice, with a resync in between.
void let_settle(Cast& cast) {
  const auto end_ms = cast.stage.now_ms() + kPatienceMs;
  for (int good_rounds = 0; good_rounds < 2 && cast.stage.now_ms() < end_ms;) {
    cast.stage.run(good_rounds == 0 ? kRoundMs : kLongestResyncMs);
    cast.catch_up();
    ++good_rounds;
    for (auto& thing : cast.things) {
      if (is_done(cast, thing)) continue;
      good_rounds = 0;
      help(cast, thing);
    }
  }
}

bool hold_to_manifests(Cast& cast) {
  for (const auto& thing : cast.things) {
    for (const auto& [name, failure] : judge(cast, thing)) {
      cast.stage.count("invariant", name);
      if (failure.empty()) continue;
      cast.stage.violate(
          name, fmt::format("{}: {}; kedge says: {}", thing.title(), failure, cast.complaint(thing).value_or("ready")));
      return false;
    }
  }
  return true;
}

}  // namespace

void end_story(Cast& cast, CloudWatch& watch) {
  let_settle(cast);
  if (!hold_to_manifests(cast)) return;
  watch.expect_rest();
  const auto reads = watch.reads();
  cast.stage.run(kRestMs);
  if (std::ranges::any_of(cast.things, &Thing::is_kept))
    cast.check(invariant::kRests, watch.reads() > reads, "kedge has stopped reading");
}

}  // namespace kedge::simulator
