#include "daemon/api/kubernetes/events.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "reconcilers/core/reasons.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/text.h"

namespace kedge::kubernetes {
namespace {

std::string write_text(const pb::Intent& intent) {
  std::vector<std::string> paths;
  for (const auto& change : intent.changes()) paths.push_back(change.path());
  auto text = fmt::format("Sent {} {}", intent.purpose() == pb::Intent::UPDATE ? "an" : "a",
                          lower(pb::Intent::Purpose_Name(intent.purpose())));
  if (intent.purpose() == pb::Intent::UPDATE && !paths.empty()) text += fmt::format(" of {}", fmt::join(paths, ", "));
  if (intent.cause() == pb::DRIFT) text += ", to repair drift";
  if (intent.cause() == pb::REFERENCE) text += ", because something that it refers to changed";
  return text;
}

// What the events so far say of one object.
struct Trail {
  std::string uid;
  pb::Findings findings;
  std::deque<std::pair<std::string, Notice>> notices;  // each with the uid that the object had then

  void add(const pb::Event& event) {
    if (event.has_applied() && std::exchange(uid, event.applied().uid()) != event.applied().uid()) findings.Clear();
    for (auto& notice : notices_in(event, findings)) notices.emplace_back(uid, std::move(notice));
    while (notices.size() > limits::kEventsOfObject) notices.pop_front();
    if (event.decided().has_findings()) findings = event.decided().findings();
  }
};

}  // namespace

std::vector<Notice> notices_in(const pb::Event& event, const pb::Findings& before) {
  std::vector<Notice> notices;
  const auto add = [&](bool is_warning, std::string reason, std::string message) {
    notices.push_back({is_warning, std::move(reason), std::move(message), event.seq(), event.time_ms()});
  };
  const auto& decided = event.decided();
  const auto& drift = decided.findings().drift();
  if (!drift.empty() && !std::ranges::equal(drift, before.drift()))
    add(true, "DriftFound", fmt::format("The cloud differs in {}", fmt::join(drift, ", ")));
  const auto& status = decided.findings().status();
  if (decided.has_intent()) {
    add(false, "Writing", write_text(decided.intent()));
  } else if (!status.reason().empty() &&
             (status.reason() != before.status().reason() || status.message() != before.status().message())) {
    add(status.reason().ends_with("Failed") || (status.lasting() && status.reason() != reason::kPaused),
        status.reason(), status.message());
  }
  if (!decided.removal().empty()) add(false, "Deleted", decided.removal());
  return notices;
}

json::object event_view(const World& world, const Key& about, const std::string& uid, const Notice& notice) {
  auto head = world.state.head();
  head.set_seq(notice.seq);
  const auto name = fmt::format("{}.{}.{}", about.name, notice.seq, lower(notice.reason));
  const auto time = time_text(notice.time_ms);
  json::object metadata = {{"name", name},
                           {"uid", uuid_from(uid + name)},
                           {"resourceVersion", std::to_string(resource_version_at(world.state, head))},
                           {"creationTimestamp", time}};
  json::object involved = {{"kind", about.kind}, {"name", about.name}, {"uid", uid}};
  if (const auto* kind = world.catalog.find(about.kind))
    involved["apiVersion"] = kind->file().group() + "/" + kind->file().versions(0);
  // One about an object in no namespace is in none, so that no namespace's credential sees it.
  if (!about.space.empty()) metadata["namespace"] = involved["namespace"] = about.space;
  return {{"apiVersion", "v1"},
          {"kind", "Event"},
          {"metadata", std::move(metadata)},
          {"involvedObject", std::move(involved)},
          {"type", notice.is_warning ? "Warning" : "Normal"},
          {"reason", notice.reason},
          {"message", printable(notice.message)},
          {"source", json::object{{"component", "kedge"}}},
          {"reportingComponent", "kedge"},
          {"firstTimestamp", time},
          {"lastTimestamp", time},
          {"count", 1}};
}

std::vector<json::object> stored_events(Backend& backend, const Key& about) {
  const auto world = backend.engine().world();
  const auto last_seq = backend.engine().synced_seq();
  std::map<std::string, Trail> trails;
  const auto visit = [&](const pb::Event& event) {
    if (event.seq() > last_seq) return false;
    if (!event.has_applied() && !event.has_decided()) return true;
    const auto key = Key::parse(event.key());
    if (!world.catalog.find(key.kind) || (!about.space.empty() && key.space != about.space)) return true;
    const auto [trail, is_new] = trails.try_emplace(event.key());
    if (is_new && !event.has_applied()) trail->second.uid = or_empty(world.state.object(event.key())).uid();
    trail->second.add(event);
    return true;
  };
  if (about.kind.empty() || about.name.empty()) {
    backend.journal().events(visit, last_seq - std::min<std::uint64_t>(last_seq, limits::kEventsSearched));
  } else {
    backend.journal().events_of(about.text(), visit);
  }
  std::multimap<std::uint64_t, json::object> ordered;
  for (const auto& [key, trail] : trails) {
    for (const auto& [uid, notice] : trail.notices)
      ordered.emplace(notice.seq, event_view(world, Key::parse(key), uid, notice));
  }
  std::vector<json::object> events;
  events.reserve(ordered.size());
  for (auto& [seq, event] : ordered) events.push_back(std::move(event));
  return events;
}

}  // namespace kedge::kubernetes
