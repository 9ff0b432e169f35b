#include "daemon/engine/drift.h"

#include <algorithm>
#include <map>

#include "daemon/engine/views.h"
#include "reconcilers/core/mode.h"
#include "reconcilers/core/status.h"

namespace kedge {
namespace {

// When each field that has drifted began to, by the findings over time.
std::map<std::string, std::int64_t> drift_times(const pb::ObjectState& object, const Journal& journal) {
  std::map<std::string, std::int64_t> times;
  bool is_first = true;
  const auto take = [&](const pb::Findings& findings, std::int64_t time_ms) {
    // Retention may have dropped the event in which it began.
    if (std::exchange(is_first, false)) time_ms = findings.drift_since_ms();
    std::erase_if(times, [&](const auto& entry) { return std::ranges::count(findings.drift(), entry.first) == 0; });
    for (const auto& field : findings.drift()) times.try_emplace(field, time_ms);
  };
  if (object.findings().drift().empty()) return times;
  journal.events_of(object.key(), [&](const pb::Event& event) {
    if (event.decided().has_findings()) take(event.decided().findings(), event.time_ms());
    return true;
  });
  take(object.findings(), object.findings().drift_since_ms());
  return times;
}

// Only an object that a new read has shown to be up to date is clean.
std::string_view state_of(const json::object& planned, const pb::ObjectState& object) {
  const auto action = text_at(planned, "action");
  const auto why = text_at(planned, "why");
  if (action == "delete" || (is_deleting(object) && action != "blocked")) return "deleting";
  if (action == "create" && object.findings().target().empty()) return "missing";
  if (action == "update" || !array_of(find(planned, "changes")).empty()) return "drifted";
  if (action == "blocked" && (why == reason::kNotFound || why == reason::kNeedsConsent)) return "missing";
  return action == "none" && why == reason::kUpToDate ? "clean" : "unknown";
}

json::object entry_for(const json::object& planned, const World& world, const Object& object, const Journal& journal,
                       std::int64_t now_ms) {
  const auto state = state_of(planned, object.state);
  auto entry = key_view(object.key);
  entry["state"] = state;
  if (const auto mode = own_mode(world, object); mode == Mode::kObserve || mode == Mode::kAdopt)
    entry["mode"] = mode == Mode::kObserve ? "observe" : "adopt";
  entry["changes"].emplace_array();
  entry["risks"] = array_of(find(planned, "risks"));
  if (state == "clean") return entry;
  if (const auto why = text_at(planned, "why"); state == "unknown" || why != reason::kUpdating)
    entry["reason"] = text_at(planned, "reason");
  if (state == "unknown") return entry;

  const auto times = drift_times(object.state, journal);
  // What the daemon has not noted as drift came with an apply that it has yet to carry out, or since its last read.
  const auto since_ms = [&](const std::string& field, bool is_applied) {
    if (is_deleting(object.state)) return object.state.deleted_ms();
    if (const auto noted = times.find(field); noted != times.end()) return noted->second;
    const auto& status = object.state.findings().status();
    return is_applied && !status.ready() && status.reason() != reason::kDrifted ? object.state.applied_ms() : now_ms;
  };
  auto earliest_ms = since_ms("(resource)", state == "missing" && !object.state.findings().seen());
  for (const auto& change : array_of(find(planned, "changes"))) {
    json::object shown;
    for (const auto* part : {"path", "from", "to"}) shown[part] = change.at(part);
    if (state != "missing") {
      const auto time_ms = since_ms(text_in(&change, "field"), change.at("cause") == "apply");
      earliest_ms = std::min(earliest_ms, time_ms);
      shown["since"] = time_text(time_ms, true);
    }
    entry["changes"].get_array().push_back(std::move(shown));
  }
  entry["since"] = time_text(earliest_ms, true);
  return entry;
}

}  // namespace

json::object drift_of(const json::object& plan, const World& world, const Journal& journal, std::int64_t now_ms) {
  json::array resources;
  for (const auto& item : array_of(find(plan, "resources"))) {
    const auto& planned = object_of(&item);
    const Key key{text_at(planned, "kind"), text_at(planned, "namespace"), text_at(planned, "name")};
    if (const auto object = load_object(world, key.text()))
      resources.push_back(entry_for(planned, world, *object, journal, now_ms));
  }
  json::object drift;
  drift["mode"] = world.settings.mode().empty() ? "enforce" : world.settings.mode();
  drift["resources"] = std::move(resources);
  return drift;
}

}  // namespace kedge
