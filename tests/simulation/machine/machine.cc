#include "tests/simulation/machine/machine.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "daemon/engine/history.h"
#include "daemon/engine/replay.h"
#include "daemon/engine/wire.h"

namespace kedge {
namespace {

using Stride = Machine::Moment::Step;

constexpr std::int64_t kBetweenSlicesMs = 50;
constexpr int kMostTurnsAtOneTime = 10'000;

bool bears_on_write(const pb::Event& event) {
  return event.decided().has_intent() || event.answer().intent() != 0 || event.has_applied() ||
         event.has_delete_asked();
}

bool is_same_write(const CallRequest& a, const CallRequest& b) {
  if (a.index() != b.index() || subject_of(a) != subject_of(b)) return false;
  if (const auto* sql = std::get_if<SqlRequest>(&a)) return *sql == std::get<SqlRequest>(b);
  const auto& [one, other] = std::tie(std::get<HttpRequest>(a), std::get<HttpRequest>(b));
  return one.method == other.method && one.body == other.body;
}

}  // namespace

bool is_write(const CallRequest& request) {
  if (const auto* outside = std::get_if<OutsideRequest>(&request)) return is_write(outside->http);
  const auto* sql = std::get_if<SqlRequest>(&request);
  return sql ? is_write(*sql) : is_write(std::get<HttpRequest>(request));
}

const std::string& subject_of(const CallRequest& request) {
  if (const auto* outside = std::get_if<OutsideRequest>(&request)) return outside->http.url;
  const auto* sql = std::get_if<SqlRequest>(&request);
  return sql ? sql->host : std::get<HttpRequest>(request).url;
}

bool is_write(const HttpRequest& request) { return request.method != "GET" && !request.url.contains(":getIamPolicy"); }

std::string name_of(Stride step, bool is_after) {
  constexpr std::array kNames = {"append", "sync", "send", "answer"};
  return fmt::format("{} {}", is_after ? "after" : "before", kNames.at(static_cast<std::size_t>(step)));
}

Machine::Machine() : cloud([this] { return now_ms_; }) {
  settings.set_project("demo");
  settings.set_resync_ms(600'000);
}

void Machine::define(const pb::Kind& kind) {
  if (!kinds_.contains(kind.kind())) cloud.add_api(kind.api());
  kinds_[kind.kind()] = kind;
}

std::expected<void, std::string> Machine::restart() {
  const auto loaded = crash();
  return loaded ? start() : loaded;
}

std::expected<void, std::string> Machine::crash() {
  ++crashes_;
  is_up_ = false;
  auto& next_observer = observer();
  retention_.reset();
  engine_.reset();
  unsynced_.reset();
  unsent_.clear();
  catalog_ = Catalog();
  budgets_ = std::make_unique<Budgets>(budget_options);
  engine_ = std::make_unique<Engine>(&disk_, catalog_, vault_, *budgets_, next_observer);
  for (const auto& [name, kind] : kinds_) {
    if (auto added = catalog_.add(kind); !added) return added;
  }
  return {};
}

std::expected<void, std::string> Machine::start() {
  clock_ = Clock(disk_.head().time_ms(), now_ms_);
  auto outcome = engine_->start(settings, clock_ms());
  is_up_ = outcome.has_value();
  if (is_up_) started();
  return outcome;
}

bool Machine::survives(Moment moment, Stride step, bool is_after) {
  moment.step = step;
  moment.is_after = is_after;
  const auto death = crash_at(moment);
  if (!death) return true;
  if (unsynced_ && death->keeps_unsynced) store();
  unless_crashed(death->down_ms, [this, loaded = crash()] {
    if (const auto outcome = loaded ? start() : loaded; !outcome) violate(kKeepsRunning, outcome.error());
  });
  return false;
}

void Machine::after(std::int64_t delay_ms, std::function<void()> happen) {
  agenda_.emplace(now_ms_ + delay_ms, std::move(happen));
}

void Machine::unless_crashed(std::int64_t delay_ms, std::function<void()> happen) {
  after(delay_ms, [this, crashes = crashes_, happen = std::move(happen)] {
    if (crashes == crashes_) happen();
  });
}

void Machine::send(const Call& call) {
  const auto& request = call.request;
  const Moment moment{.is_of_write = is_write(request), .subject = subject_of(request)};
  if (!survives(moment, Stride::kSend, false)) return;
  if (moment.is_of_write) {
    const auto allowed = std::ranges::find_if(unsent_, std::bind_front(is_same_write, std::cref(request)));
    if (allowed == unsent_.end()) {
      violate(kSyncedIntent, "the disk holds none for a write to " + subject_of(request));
    } else {
      unsent_.erase(allowed);
    }
  }
  Respond respond = [this, crashes = crashes_, id = call.id, url = subject_of(request),
                     is_of_write = moment.is_of_write](std::int64_t delay_ms, CallResult result) {
    if (crashes != crashes_) return;
    unless_crashed(delay_ms, [=, this, result = std::move(result)]() mutable {
      const Moment answered{.is_of_write = is_of_write, .subject = url};
      if (!survives(answered, Stride::kAnswer, false)) return;
      engine_->answer(id, std::move(result), clock_ms());
      survives(answered, Stride::kAnswer, true);
    });
  };
  const auto* to_google = std::get_if<HttpRequest>(&request);
  to_google ? carry(*to_google, std::move(respond)) : carry_outside(request, std::move(respond));
  survives(moment, Stride::kSend, true);
}

void Machine::commit(Commit commit) {
  std::vector<pb::Event> events;
  std::ranges::transform(commit.events.bytes(), std::back_inserter(events), PackedEvents::unpack);
  const auto weighty = std::ranges::find_if(events, bears_on_write);
  const bool is_of_write = weighty != events.end();
  const auto key = is_of_write ? weighty->key() : events.empty() ? "" : events[0].key();
  const Moment moment{.is_of_write = is_of_write, .subject = key};
  if (!survives(moment, Stride::kAppend, false)) return;
  unsynced_ = std::move(commit);
  if (!survives(moment, Stride::kAppend, true)) return;
  unless_crashed(sync_ms(moment), [this, is_of_write, key] {
    const Moment syncing{.is_of_write = is_of_write, .subject = key};
    if (!survives(syncing, Stride::kSync, false)) return;
    store();
    if (survives(syncing, Stride::kSync, true)) engine_->synced();
  });
}

void Machine::store() {
  auto commit = *std::exchange(unsynced_, std::nullopt);
  dropped_seq_ = std::max(dropped_seq_, commit.drop_through_seq);
  disk_.put_rows(*commit.rows);
  while (!commit.events.empty()) {
    auto event = commit.events.take_first();
    storing(event);
    if (event.decided().has_intent()) {
      if (auto request = to_request(disk_, vault_, event.decided().intent())) unsent_.push_back(*request);
    }
    events_.push_back(std::move(event));
  }
}

// Returns when to poll again.
std::int64_t Machine::poll() {
  if (!is_up_) return kNever;
  const auto polled_ms = clock_ms();
  if (is_retaining()) retention_->step();
  auto output = engine_->poll(polled_ms);
  if (is_retaining()) output.wake_ms = std::min(output.wake_ms, polled_ms + kBetweenSlicesMs);
  for (const auto& call : output.calls) {
    if (is_up_) send(call);
  }
  if (output.commit && is_up_) commit(std::move(*output.commit));
  return output.wake_ms == kNever ? kNever : now_ms_ + (output.wake_ms - polled_ms);
}

void Machine::advance(std::int64_t end_ms, const std::function<bool()>& is_done) {
  for (int turns = 0; turns < kMostTurnsAtOneTime; ++turns) {
    while (!is_done() && !agenda_.empty() && agenda_.begin()->first <= now_ms_)
      agenda_.extract(agenda_.begin()).mapped()();
    if (is_done()) return;
    const auto wake_ms = poll();
    const auto next_ms = std::min(wake_ms, agenda_.empty() ? kNever : agenda_.begin()->first);
    if (next_ms > end_ms) return pass(end_ms - now_ms_);
    if (next_ms > now_ms_) turns = 0;
    now_ms_ = std::max(now_ms_, next_ms);
  }
  violate(kKeepsRunning, "it keeps asking to be polled at once");
}

void Machine::run(std::int64_t span_ms) {
  advance(now_ms_ + span_ms, [] { return false; });
}

void Machine::run_until(const std::function<bool()>& is_done) {
  constexpr std::int64_t kDayMs = 86'400'000;
  advance(now_ms_ + kDayMs, is_done);
  if (!is_done()) violate(kKeepsRunning, "it has kept a client waiting for a day");
}

void Machine::retain(const Retention::Bounds& bounds, std::size_t slice) {
  if (!is_up_ || is_retaining()) return;
  retention_.emplace(*engine_, std::bind_front(&Machine::stored_events, this));
  retention_->begin(bounds, events_.size() - dropped_seq_, clock_ms(), slice);
}

void Machine::stored_events(const Journal::VisitEvent& visit, std::uint64_t first_seq) const {
  for (auto seq = std::max(first_seq, dropped_seq_ + 1); seq <= events_.size(); ++seq) {
    if (!visit(events_[seq - 1])) return;
  }
}

json::array Machine::history(const Key& key) const {
  const auto events_of = [&](std::string_view of, const Journal::VisitEvent& visit) {
    stored_events([&](const pb::Event& event) { return event.key() != of || visit(event); });
  };
  auto found = history_of(engine_->world(), key, events_of);
  return found ? std::move(found->at("events").get_array()) : json::array();
}

std::string Machine::verify() const {
  Replay replay(disk_, true);
  stored_events([&](const pb::Event& event) { return replay.add(event); });
  replay.finish(true);
  const auto& failure = replay.failure();
  return failure ? fmt::format("event {} of {}: {}", failure->seq, failure->key, failure->what) : "";
}

}  // namespace kedge
