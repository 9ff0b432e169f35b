#include "tests/simulation/simulator/story/watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "tests/simulation/simulator/story/demands.h"
#include "tests/simulation/simulator/story/grants.h"
#include "tests/simulation/simulator/story/probes.h"

namespace kedge::simulator {
namespace {

using Cause = sandbox::Change::Cause;

// From the read that a write follows to the end of its operation, with the slowest answers that the stage gives.
constexpr std::int64_t kLongestWriteMs = 75'000;

std::string_view once(const Thing& thing) {
  return thing.kind->file().nature() == pb::Kind::PURCHASE ? invariant::kBoughtOnce : invariant::kCreatedOnce;
}

auto given_at(const Thing& thing, const std::string& place) {
  const auto [first, last] = thing.wishes.given.equal_range(place);
  return std::ranges::subrange(first, last) | std::views::values;
}

// Whether a write of kedge's sends this along as it was read, with no token by which the API would notice a change.
bool can_be_overwritten(const Thing& thing, const Demand& demand) {
  const auto& top = demand.place.front().key;
  const auto& updates = thing.kind->api().update();
  auto method =
      std::ranges::find_if(updates, [&](const pb::Method& one) { return std::ranges::count(one.fields(), top) > 0; });
  if (method == updates.end())
    method = std::ranges::find_if(updates, [](const pb::Method& one) { return one.fields().empty(); });
  const auto is_token = [](const std::string& path) {
    return path.contains("ingerprint") || path.contains("Version") || path == "etag";
  };
  if (method == updates.end() || std::ranges::any_of(method->carry(), is_token)) return false;
  if (method->body() == pb::Method::MERGE_PATCH) return false;
  return method->body() == pb::Method::WHOLE || std::ranges::any_of(thing.wishes.given, [&](const auto& pair) {
           return pair.second.place.front().key == top;
         });
}

std::string shown(const json::value* value) { return value ? to_text(*value) : "nothing"; }

}  // namespace

void CloudWatch::changed(const sandbox::Change& change) {
  const std::string name(change.name);
  if (name.ends_with(":iam"))
    return watch_policy(cast_, name.substr(0, name.rfind(':')), change.resource, change.cause == Cause::kHand);
  const auto key = fmt::format("{}/{}", change.host, name);
  if (change.cause == Cause::kMeanwhile) {
    if (change.resource && cast_.resources.contains(key)) cast_.resources[key] = *change.resource;
    // kedge may have seen it while it was being made. If the create then fails, it has vanished.
    for (auto& thing : cast_.things) thing.has_vanished |= !change.resource && thing.name() == name;
    return;
  }
  if (change.resource) {
    cast_.resources[key] = *change.resource;
  } else {
    cast_.resources.erase(key);
    if (change.cause == Cause::kMove) return;
  }
  for (auto& thing : cast_.things) {
    if (thing.kind->api().host() != change.host) continue;
    const auto before = std::exchange(thing.view, view_of(cast_, thing));
    if (thing.view && stored_names(cast_, thing).size() > 1)
      cast_.check(once(thing), false, fmt::format("{} has a second resource, {}", thing.title(), name));
    if (before == thing.view) continue;
    if (change.cause == Cause::kHand) {
      if (!thing.view) vanished_by_hand(thing);
    } else if (!before) {
      created(thing);
    } else if (!thing.view) {
      cast_.check(invariant::kDeletedForCause, thing.wishes.fate == Wishes::Fate::kDeleted,
                  fmt::format("kedge deleted {}, though nobody asked it to delete {}", name, thing.title()));
      thing.foreign.clear();
    } else if (thing.wishes.fate != Wishes::Fate::kDeleted) {
      updated(thing, *before, change.time_ms);
    }
  }
}

void CloudWatch::vanished_by_hand(Thing& thing) {
  thing.foreign.clear();
  thing.is_stopped_by_kedge = false;
}

void CloudWatch::created(Thing& thing) {
  cast_.stage.count("kind", thing.kind->name());
  thing.has_vanished = false;
  cast_.check(once(thing), std::exchange(thing.may_create, false),
              fmt::format("kedge made {} again, with no consent", thing.name()));
}

void CloudWatch::updated(Thing& thing, const json::object& before, std::int64_t time_ms) {
  std::erase_if(thing.foreign, [&](const auto& pair) {
    const auto& demand = pair.second;
    return time_ms - demand.set_ms < kLongestWriteMs && can_be_overwritten(thing, demand) &&
           !is_met(demand, *thing.view);
  });
  for (const auto& [place, demand] : thing.foreign) {
    cast_.check(invariant::kFieldsSurvive, is_met(demand, *thing.view),
                fmt::format("{} of {} was {}, which no manifest names, and kedge made it {}", place, thing.name(),
                            to_text(demand.value), shown(value_in(*thing.view, demand.place))));
  }
  const auto& given = thing.wishes.given;
  for (auto it = given.begin(); it != given.end(); it = given.upper_bound(it->first))
    changed_place(thing, it->first, before);
  if (thing.kind->name() == kVmKind && text_at(before, "status") != text_at(*thing.view, "status"))
    changed_power(thing);
}

void CloudWatch::changed_place(Thing& thing, const std::string& place, const json::object& before) {
  const auto& wishes = thing.wishes;
  const auto& demand = wishes.given.find(place)->second;
  const auto* was = value_in(before, demand.place);
  const auto* is = value_in(*thing.view, demand.place);
  if (!was || (is && *is == *was) || place == "desiredStatus") return;
  const auto what = fmt::format("kedge changed {} of {} from {} to {}", place, thing.name(), shown(was), shown(is));
  if (demand.is_item) {
    // A disk is detached to be attached in another mode.
    if (thing.kind->name() == kVmKind && demand.place.front().key == "attachedDisk") return;
    cast_.check(invariant::kDeletedForCause, wishes.dropped.contains(place), what);
    if (wishes.guarded.contains(place))
      cast_.check(invariant::kDestroyedWithConsent, wishes.consents.contains(place), what + " with no consent");
  } else if (is && !wishes.dropped.contains(place)) {
    const auto is_its_value = [&](const Demand& one) { return is_met(one, *thing.view); };
    // What was set by hand lingers in a list that is only partly written.
    if (!is->is_array())
      cast_.check(invariant::kWrittenAsAsked, std::ranges::any_of(given_at(thing, place), is_its_value), what);
  }
}

void CloudWatch::changed_power(Thing& thing) {
  const auto status = text_at(*thing.view, "status");
  if (status == "RUNNING") thing.is_stopped_by_kedge = false;
  if (status != "TERMINATED") return;
  const auto stops = [](const Demand& demand) { return demand.value == "TERMINATED"; };
  if (std::ranges::any_of(given_at(thing, "desiredStatus"), stops)) return;
  cast_.check(invariant::kStoppedWithConsent, thing.wishes.may_stop,
              "kedge stopped " + thing.name() + " with no consent");
  // It may be the stop of an object that was abandoned since, and that no longer owes a start.
  thing.is_stopped_by_kedge = !thing.is_adopted;
}

void CloudWatch::answered(const HttpRequest& request, const sandbox::Reply& reply) {
  if (!reply.is_write) ++reads_;
  if (is_resting_ && reply.is_write)
    cast_.stage.violate(invariant::kRests, fmt::format("at rest, kedge sent {} {}", request.method, request.url));
  const int status = reply.response ? reply.response->status : 0;
  const auto now_ms = cast_.stage.now_ms();
  const auto is_old = [&](std::int64_t time_ms) { return now_ms - time_ms > kLongestWriteMs; };
  if (reply.action == "get" && (status == 200 || status == 404)) {
    // A URL need not hold all of a name, and the sandbox cannot tell the rest of one that it does not find.
    const auto id = short_name(reply.resource.empty() ? request.url.substr(0, request.url.find('?')) : reply.resource);
    auto& absences = absences_[id];
    // A create may still follow the last of the old ones, if kedge was down and its clock has not counted that.
    const auto old = std::ranges::count_if(absences, is_old);
    absences.erase(absences.begin(), absences.begin() + (status == 404 && old > 0 ? old - 1 : old));
    if (status == 404) absences.push_back(now_ms);
  }
  if (reply.action != "create") return;

  // The API refuses a second create under one name, but it is no thanks to kedge if that is all that stops it.
  const auto thing = std::ranges::find_if(
      cast_.things, [&](const Thing& one) { return !one.kind->is_grant() && one.name() == reply.resource; });
  if (thing == cast_.things.end() || !thing->kind->api().has_get()) return;
  auto& absences = absences_[short_name(reply.resource)];
  if (thing->view) {
    cast_.check(
        once(*thing), !absences.empty(),
        fmt::format("kedge sent a create of {}, which exists, with no read that said otherwise", reply.resource));
  }
  if (!absences.empty()) absences.erase(absences.begin());
}

}  // namespace kedge::simulator
