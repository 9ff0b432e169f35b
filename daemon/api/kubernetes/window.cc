#include "daemon/api/kubernetes/window.h"

#include <algorithm>

#include "daemon/api/kubernetes/watcher.h"
#include "reconcilers/schema/limits.h"

namespace kedge::kubernetes {
namespace {

// A watcher that is this many changes behind is not told of a status that a later one has replaced.
constexpr std::ptrdiff_t kCoalescedFrom = 100;
// About what the allocator and the containers add to one entry.
constexpr std::size_t kOverheadBytes = 512;

void tell_events(const World& world, const Query& query, const Key& key, const std::string& uid,
                 const std::vector<Notice>& notices, std::uint64_t version, std::int64_t now_ms, std::string& text) {
  for (const auto& notice : notices) {
    auto view = event_view(world, key, uid, notice);
    if (query.matches(view))
      text += watch_line("ADDED", to_text(query.form.single(query.form.item(std::move(view), "", now_ms), version)));
  }
}

}  // namespace

void Window::clear(std::uint64_t version) {
  start_ = version;
  if (changes_.empty()) return;
  changes_ = std::deque<Change>();
  last_changes_ = std::unordered_map<std::string, Change*>();
  bytes_ = 0;
}

void Window::add(std::uint64_t version, const pb::Event& event, const Folded& object) {
  const auto& [before, after] = object;
  const auto& state = after ? *after : *before;
  auto& change = changes_.emplace_back(Change{.version = version,
                                              .time_ms = event.time_ms(),
                                              .key = Key::parse(event.key()),
                                              .uid = state.uid(),
                                              .state = state.SerializeAsString(),
                                              .manifest_before = before ? before->manifest() : std::string(),
                                              .manifest_after = after ? after->manifest() : std::string()});
  if (before && !is_local_kind(change.key.kind)) change.notices = notices_in(event, before->findings());
  if (auto* last = std::exchange(last_changes_[event.key()], &change)) last->next_version = version;
  charge(change, sizeof(Change) + change.state.size());
  for (const auto& notice : change.notices) charge(change, notice.message.size());
  trim(0);
}

void Window::charge(Change& change, std::size_t bytes) {
  change.bytes += bytes + kOverheadBytes;
  bytes_ += bytes + kOverheadBytes;
}

void Window::trim(std::int64_t oldest_ms) {
  while (!changes_.empty() && (bytes_ > limits::kWatchWindowBytes || changes_.front().time_ms < oldest_ms)) {
    const auto& oldest = changes_.front();
    if (oldest.next_version == 0) last_changes_.erase(oldest.key.text());
    start_ = oldest.version;
    bytes_ -= oldest.bytes;
    changes_.pop_front();
  }
}

// Nothing if retention has dropped the manifest.
std::optional<bool> Window::matches(const World& world, const Query& query, Change& change,
                                    const std::string& manifest) {
  if (manifest.empty() || !query.has_selector) return !manifest.empty();
  const auto [entry, is_new] = change.selectable.try_emplace(manifest);
  auto& selectable = entry->second;
  if (is_new) {
    selectable = parse_object(world.state.get(pb::BODIES, manifest).value_or(""));
    if (selectable) {
      for (const auto* part : {"spec", "data"}) selectable->erase(part);
      charge(change, 2 * to_text(*selectable).size());
    }
  }
  return selectable ? std::optional(query.matches(*selectable)) : std::nullopt;
}

bool Window::tell(const World& world, const Query& query, Change& change, std::int64_t now_ms, std::string& text) {
  const auto was_in = matches(world, query, change, change.manifest_before);
  const auto is_in = matches(world, query, change, change.manifest_after);
  if (!was_in || !is_in) return false;
  if (!*was_in && !*is_in) return true;
  const auto& form = query.form;
  // One that leaves the selection is shown as it last was within it.
  const bool has_left = !*is_in && !change.manifest_after.empty();
  auto& rendered = change.rendered[form.signature() + (has_left ? " left" : "")];
  if (rendered.empty()) {
    pb::ObjectState state;
    state.ParseFromString(change.state);
    if (has_left) state.set_manifest(change.manifest_before);
    if (!world.state.get(pb::BODIES, state.manifest())) return false;
    state.set_resource_version(change.version);
    const auto object = load_object(world, std::move(state));
    rendered =
        to_text(form.single(form.item(form.view(object), object.state.findings().name(), now_ms), change.version));
    charge(change, rendered.capacity());
  }
  text += watch_line(!*is_in ? "DELETED" : *was_in ? "MODIFIED" : "ADDED", rendered);
  return true;
}

std::optional<Window::Lines> Window::lines(const World& world, const Query& query, std::uint64_t after,
                                           std::uint64_t through, std::size_t most_bytes, std::int64_t now_ms) {
  if (after < start_) return std::nullopt;
  Lines lines{.version = std::max(after, through)};
  const auto end = std::ranges::upper_bound(changes_, lines.version, {}, &Change::version);
  auto change = std::ranges::upper_bound(changes_, after, {}, &Change::version);
  const bool coalesces = end - change >= kCoalescedFrom;
  for (; change != end; ++change) {
    if (!query.may_match(change->key)) continue;
    const bool is_replaced = change->manifest_before == change->manifest_after && change->next_version != 0 &&
                             change->next_version <= through;
    if (query.form.resource.is_event()) {
      tell_events(world, query, change->key, change->uid, change->notices, change->version, now_ms, lines.text);
    } else if (!(coalesces && is_replaced) && !tell(world, query, *change, now_ms, lines.text)) {
      return std::nullopt;
    }
    if (lines.text.size() < most_bytes) continue;
    lines.version = change->version;
    break;
  }
  return lines;
}

}  // namespace kedge::kubernetes
