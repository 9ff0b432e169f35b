// The engine's part in reading by listing: which objects wait for one, its calls, and what follows from each page.
#include "daemon/engine/engine.h"

namespace kedge {
namespace {

// Objects that come due together are given this long to gather, so that one listing serves them all.
constexpr std::int64_t kLongestGatheringMs = 1'000;

}  // namespace

void Engine::leave_to_listing(const Object& object, Decision& decision, std::int64_t now_ms) {
  const auto& key = object.state.key();
  const auto* next = std::get_if<Read>(&decision.steps.front());
  const auto* read = rehearsed_ ? next : decision.resync ? &decision.resync->read : nullptr;
  if (!read || !read->listed || targets_[key].reads_alone) {
    collections_.leave(key);
    if (read && read->listed && !next) decision.steps = {*read};
    return;
  }
  const Collections::Source source{.url = read->listed->url,
                                   .space = object.key.space,
                                   .credentials = decision.credentials,
                                   .interval_ms = rehearsed_ ? 0 : decision.resync->interval_ms,
                                   .kind = object.kind,
                                   .lane = lane_of(*object.kind, read->listed->url, decision.project, nullptr)};
  const auto& last = rehearsed_ ? pb::Reading::default_instance() : *reading_in(object.state, read->slot);
  const Collections::Entry entry{read->listed->name, last.seq(), last.reply().body(), last.time_ms(), next != nullptr};
  if (!collections_.join(state_, key, source, entry, now_ms)) return;
  // A plan needs the read again when its item comes.
  decision.steps.resize(rehearsed_ ? 1 : 0);
  decision.steps.insert(decision.steps.begin(), Wait{});
}

// What a plan would change, it has seen by the same read as the daemon would.
bool Engine::doubts_item(const std::string& key, const Decision& decision, std::int64_t now_ms) {
  auto& target = targets_[key];
  if (!target.has_item || (decision.changes.empty() && !decision.blocked)) return false;
  target.has_item = false;
  target.reads_alone = true;
  pb::Event event;
  event.set_key(key);
  event.mutable_sync_asked();
  record(std::move(event), now_ms);
  return true;
}

void Engine::advance_listings(std::int64_t now_ms) {
  follow(collections_.advance(has_due() ? now_ms - kLongestGatheringMs : now_ms, now_ms), 0, now_ms);
}

void Engine::follow(Collections::Work work, std::int64_t took_ms, std::int64_t now_ms) {
  for (const auto& key : work.unchanged) {
    if (!targets_.contains(key)) continue;
    set_timer(key, kNever);
    forget(key);
  }
  for (const auto& key : work.to_read) {
    targets_[key].reads_alone = true;
    wake_for_resync(key);
  }
  for (const auto& key : work.released) wake_for_resync(key);
  for (auto& [key, item] : work.found) {
    pb::Reply reply;
    reply.set_status(200);
    reply.set_body(state_.put_body(std::move(item)));
    record_answer(key, std::get<Read>(rehearsed_->at(key).steps.back()), std::move(reply), took_ms, now_ms);
    targets_[key].has_item = true;
    wake(key);
  }
  for (const auto& id : stopping_ ? std::vector<std::string>() : work.to_list) {
    // If each page stood behind all other resyncs, a listing could take many times as long as single reads.
    const auto urgency = rehearsed_ || collections_.is_amid_pages(id) ? Urgency::kAsked : Urgency::kRoutine;
    if (queue_.request(id, collections_.source(id)->lane, urgency, now_ms)) send_page(id, now_ms);
  }
}

void Engine::send_page(const std::string& id, std::int64_t now_ms) {
  const auto source = *collections_.source(id);
  const auto url = collections_.send_page(id);
  if (!url) {
    queue_.finish(source.lane);
    return budgets_.refund(source.lane);
  }
  send_read(
      {.key = id, .kind = source.kind, .lane = source.lane, .space = source.space, .credentials = source.credentials},
      {.url = *url, .routine = true}, now_ms);
}

// A page may hold what is not ours, and no decision rests on it. So its body and its secrets are not kept.
void Engine::take_page(const Flight& flight, CallResult result, std::int64_t now_ms) {
  State unkept;
  const auto reply = hear(unkept, flight, std::move(result), now_ms);
  pb::Event event;
  auto& listed = *event.mutable_listed();
  listed.set_took_ms(flight.took_ms(now_ms));
  auto work = collections_.take_page(flight.key, unkept, reply, now_ms, listed);
  observer_.listed(*flight.kind, listed);
  record(std::move(event), now_ms);
  follow(std::move(work), flight.took_ms(now_ms), now_ms);
}

}  // namespace kedge
