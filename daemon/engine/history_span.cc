#include "daemon/engine/history_span.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <map>

#include "daemon/engine/history.h"
#include "daemon/engine/views.h"
#include "reconcilers/core/reasons.h"
#include "reconcilers/core/status.h"

namespace kedge {
namespace {

// A page is made on the thread that reconciles, so it ends after this many events, or bytes of events.
constexpr std::size_t kPageEvents = 2000;
constexpr std::size_t kPageBytes = std::size_t{2} << 20;

std::optional<pb::Event> first_from(const EventSource& events, std::uint64_t seq) {
  std::optional<pb::Event> found;
  const auto keep = [&](const pb::Event& event) {
    found = event;
    return false;
  };
  events(keep, seq);
  return found;
}

// The least number from which no event is earlier than the time. An export may have gaps.
std::uint64_t seek(const EventSource& events, std::uint64_t low, std::uint64_t high, std::int64_t time_ms) {
  while (low < high) {
    const auto middle = low + (high - low) / 2;
    const auto event = first_from(events, middle);
    if (event && event->time_ms() < time_ms) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

class Page {
 public:
  Page(const World& world, const SpanQuery& query, const EventSource& events)
      : world_(world), query_(query), events_(events) {}

  void add(const pb::Event& event);
  json::array take() { return std::move(entries_); }

 private:
  bool covers(const Key& key) const {
    return (query_.kind.empty() || key.kind == query_.kind) && (query_.space.empty() || key.space == query_.space);
  }
  bool covers_policy(const std::string& target);
  bool wants(const pb::Event& event, const Key& key);
  std::string asker_of(std::uint64_t seq);

  const World& world_;
  const SpanQuery& query_;
  const EventSource& events_;
  json::array entries_;
  std::map<std::string, pb::Findings> findings_;
  std::map<std::string, bool> policies_;
  std::map<std::string, bool> wanted_writes_;  // each policy's last
  std::map<std::uint64_t, std::string> askers_;
};

bool Page::covers_policy(const std::string& target) {
  if (query_.kind.empty() && query_.space.empty()) return true;
  const auto [known, is_new] = policies_.try_emplace(target);
  if (is_new) {
    known->second = std::ranges::any_of(world_.state.linked(Link::kRefers, target),
                                        [&](const std::string& grant) { return covers(Key::parse(grant)); });
  }
  return known->second;
}

bool Page::wants(const pb::Event& event, const Key& key) {
  if (event.has_paused() || event.has_unpaused()) {
    const auto& pause = event.has_paused() ? event.paused() : event.unpaused();
    if (!pause.object().empty()) return covers(Key::parse(pause.object()));
    return query_.space.empty() || pause.namespace_().empty() || pause.namespace_() == query_.space;
  }
  if (event.key().empty()) return !event.has_listed();
  if (event.has_answer() && !event.answer().has_reply() && event.answer().intent() == 0) return false;
  if (key.kind != kPolicyKind) return covers(key);
  const auto& intent = event.decided().intent();
  const bool is_write = event.decided().has_intent();
  // The grant that this write removes may be gone by now, and its last findings on the page before.
  if (is_write && !covers_policy(event.key())) {
    const auto asked = first_from(events_, intent.apply_seq());
    policies_[event.key()] =
        asked && asked->seq() == intent.apply_seq() && asked->has_delete_asked() && covers(Key::parse(asked->key()));
  }
  if (query_.space.empty()) return covers_policy(event.key());
  // Other namespaces may grant on the same policy, so only the writes for this one show, and their answers.
  if (is_write) {
    return wanted_writes_[event.key()] =
               is_for_namespace(intent, query_.space) &&
               (covers_policy(event.key()) || (query_.kind.empty() && !intent.label().empty()));
  }
  if (event.answer().intent() == 0) return false;
  const auto write = wanted_writes_.find(event.key());
  return write == wanted_writes_.end() ? covers_policy(event.key()) : write->second;
}

std::string Page::asker_of(std::uint64_t seq) {
  const auto [known, is_new] = askers_.try_emplace(seq, "someone");
  if (!is_new) return known->second;
  const auto event = first_from(events_, seq);
  if (!event || event->seq() != seq) return known->second;
  if (event->has_applied()) known->second = event->applied().caller();
  if (event->has_delete_asked()) known->second = event->delete_asked().caller();
  if (event->has_sync_asked()) known->second = event->sync_asked().caller();
  if (event->has_handed_over()) known->second = event->handed_over().caller();
  return known->second;
}

void Page::add(const pb::Event& event) {
  const auto key = event.key().empty() ? Key() : Key::parse(event.key());
  if (!wants(event, key)) return;
  const auto& decided = event.decided();
  // A grant that is gone by now is linked to its policy no more.
  if (!decided.findings().target().empty()) policies_[decided.findings().target()] = true;
  // A policy's body, its errors and its last apply may be those of another namespace.
  const bool is_shared = key.kind == kPolicyKind && !query_.space.empty();
  const auto asker = decided.has_intent() && !is_shared ? asker_of(decided.intent().apply_seq()) : "someone";
  auto& findings = findings_[event.key()];
  for (auto& item : entries_of(world_, event, findings, asker)) {
    auto& entry = item.get_object();
    if (is_shared && text_at(entry, "type") == "answer")
      entry["summary"] = entry["verdict"].get_object()["message"] = to_text(entry["status"]);
    if (is_shared && text_at(entry, "type") != "answer" && text_at(entry, "type") != "write") continue;
    if (is_shared && entry.contains("request")) entry["request"].get_object()["body"] = nullptr;
    for (const auto& pair : key_view(key)) entry[pair.key()] = pair.value();
    entries_.push_back(std::move(item));
  }
  if (decided.has_findings()) findings = decided.findings();
  if (!decided.removal().empty() || event.has_handed_over()) findings.Clear();
}

std::string subject_of(const json::object& entry) {
  return Key{text_at(entry, "kind"), text_at(entry, "namespace"), text_at(entry, "name")}.text();
}

// Carries the outcome on by one later event of the same object. Returns whether it is still open.
bool follow(json::object& outcome, const json::object& entry) {
  const auto type = text_at(entry, "type");
  const bool is_pending = text_at(outcome, "result") == "pending";
  if (entry.contains("verdict") && is_pending == (type == "answer")) {
    outcome = object_of(find(entry, "verdict"));
    return text_at(outcome, "result") != "failed";
  }
  if (is_pending) return true;
  if (type == "removed" || is_true(find(entry, "ready"))) {
    outcome["result"] = "done";
    return false;
  }
  if (text_at(entry, "reason") == reason::kWriteLoop) {
    outcome = {{"result", "failed"}, {"message", text_at(entry, "summary")}};
    return false;
  }
  return type != "apply" && type != "delete";
}

}  // namespace

std::optional<std::int64_t> parse_time_ms(const std::string& text) {
  using google::protobuf::util::TimeUtil;
  google::protobuf::Timestamp time;
  if (!TimeUtil::FromString(text, &time)) return std::nullopt;
  return TimeUtil::TimestampToMilliseconds(time);
}

json::object history_page(const World& world, const SpanQuery& query, const EventSource& events,
                          std::uint64_t last_seq) {
  json::object body;
  const auto checkpoint = checkpoint_of(world.state);
  if (query.after_seq < checkpoint.seq() && query.span.since_ms <= checkpoint.time_ms())
    body["droppedUntil"] = time_text(checkpoint.time_ms(), true);
  Page page(world, query, events);
  std::size_t count = 0;
  std::size_t bytes = 0;
  const auto visit = [&](const pb::Event& event) {
    if (event.time_ms() > query.span.until_ms) return false;
    if (++count > kPageEvents || bytes > kPageBytes) {
      body["next"] = event.seq() - 1;
      return false;
    }
    bytes += event.ByteSizeLong();
    page.add(event);
    return true;
  };
  events(visit, seek(events, std::max(query.after_seq, checkpoint.seq()) + 1, last_seq + 1, query.span.since_ms));
  body["events"] = page.take();
  return body;
}

void keep_span(json::object& history, const Span& span) {
  json::array kept;
  for (const auto& entry : array_of(find(history, "events"))) {
    const auto time = text_in(&entry, "time");
    const auto time_ms = parse_time_ms(time).value_or(0);
    if (time_ms < span.since_ms) continue;
    if (text_in(&entry, "type") == "checkpoint") history["droppedUntil"] = time;
    if (time_ms <= span.until_ms) kept.push_back(entry);
  }
  history["events"] = std::move(kept);
}

void drop_repeats(json::array& events) {
  std::map<std::string, std::map<std::string, std::string>> shown;  // by object and type
  json::array kept;
  for (auto& item : events) {
    const auto& entry = object_of(&item);
    const auto type = text_at(entry, "type");
    auto& last = shown[subject_of(entry)];
    if (type == "write" || type == "removed") last.erase("status");
    if (type == "status" || type == "drift") {
      const auto text = text_at(entry, "summary") + text_at(entry, "since");
      if (std::exchange(last[type], text) == text) continue;
    }
    kept.push_back(std::move(item));
  }
  events = std::move(kept);
}

void add_outcomes(json::array& events) {
  std::map<std::string, json::object*> open;
  for (auto& item : events) {
    if (!item.is_object()) continue;
    auto& entry = item.get_object();
    const auto subject = subject_of(entry);
    if (text_at(entry, "type") == "write") {
      entry["outcome"] = json::object{{"result", "pending"}, {"message", "no answer by the end of this history"}};
      open[subject] = &entry["outcome"].get_object();
    } else if (const auto write = open.find(subject); write != open.end() && !follow(*write->second, entry)) {
      open.erase(write);
    }
  }
}

}  // namespace kedge
