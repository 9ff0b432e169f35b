#include "tests/simulation/simulator/failing_machine.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/pause.h"

namespace kedge::simulator {
namespace {

using Way = Mishap::Way;

constexpr std::string_view kUnsyncedLost = "unsynced data lost";
constexpr std::string_view kUnsyncedKept = "unsynced data kept";
constexpr std::string_view kLandsAfterCrash = "write lands after a crash";
constexpr std::string_view kStaleRead = "stale read";
constexpr std::string_view kJumpsForward = "clock jumps forward";
constexpr std::string_view kJumpsBack = "clock jumps back";
constexpr std::string_view kPause = "pause";
constexpr std::string_view kRetention = "retention";

}  // namespace

std::string_view service_of(std::string_view url) {
  url.remove_prefix(url.find("//") + 2);
  return url.substr(0, url.find('/'));
}

std::vector<std::string> FailingMachine::fault_names() {
  auto names = names_of_outside_faults();
  for (const auto name :
       {kUnsyncedLost, kUnsyncedKept, kLandsAfterCrash, kStaleRead, kJumpsForward, kJumpsBack, kPause, kRetention})
    names.emplace_back(name);
  for (const auto& mishap : mishaps()) names.emplace_back(mishap.name);
  using enum Moment::Step;
  for (const auto step : {kAppend, kSync, kSend, kAnswer}) {
    for (const bool is_after : {false, true}) names.push_back("crash " + name_of(step, is_after));
  }
  return names;
}

FailingMachine::FailingMachine(std::uint64_t seed, Logbook& logbook) : logbook_(logbook), occasions_(seed) {
  auto lot = Lot(seed).of("mix");
  // A seed with few kinds of fault has each of them often, and so also twice in a row.
  const auto share = lot.one_of({150, 400, 1000});
  for (const auto& mishap : mishaps()) {
    if (lot.in_thousand(share)) mix_.mishaps.push_back(&mishap);
  }
  mix_.on_writes = lot.one_of({50, 150, 350});
  mix_.on_reads = lot.one_of({5, 20, 80});
  mix_.crashes = lot.one_of({0, 5, 15, 40});
  mix_.stale_acts = lot.one_of({0, 100, 1000});
  mix_.jumps = lot.one_of({0, 0, 150});
  mix_.longest_call_ms = lot.one_of({10, 100, 800});
  mix_.longest_sync_ms = lot.one_of({2, 30, 400});
  control("PATCH", "settings",
          fmt::format(R"({{"operationMs": {}, "pageSize": {}, "lateConflicts": {}}})",
                      lot.one_of({0, 300, 2'000, 20'000}), lot.one_of({0, 0, 1, 2}), lot.in_thousand(300)));
  mix_.pauses = lot.one_of({0, 0, 150});
  mix_.retentions = lot.one_of({0, 0, 0, 200});
}

void FailingMachine::control(const char* method, const char* route, std::string_view body) {
  cloud.handle({.method = method, .url = fmt::format("https://sandbox/sandbox/{}", route), .body = std::string(body)});
}

bool FailingMachine::strikes(Lot& occasion, std::int64_t rate) const {
  return occasion.in_thousand(rate) && !is_calm_ && logbook_.allows(occasion);
}

void FailingMachine::begin(std::size_t act) {
  occasions_.begin(act);
  lag_reads();
  jump_clock();
  pause_for_a_while();
  retain_soon();
}

// Once it has begun the lag stays the same, so that no read goes back behind an earlier one.
void FailingMachine::lag_reads() {
  auto stale = occasions_.next("stale");
  if (do_reads_lag_ || !strikes(stale, mix_.stale_acts)) return;
  do_reads_lag_ = true;
  const auto stale_ms = stale.between(100, kStalestReadMs);
  logbook_.cause(stale, fmt::format("reads lag by {} ms", stale_ms));
  control("PATCH", "settings", fmt::format(R"({{"staleMs": {}}})", stale_ms));
}

void FailingMachine::jump_clock() {
  auto jump = occasions_.next("jump");
  if (!strikes(jump, mix_.jumps)) return;
  const auto size_ms = jump.one_of({2'000, 30'000, 3'600'000, 86'400'000});
  const auto by_ms = jump.in_thousand(500) ? size_ms : -size_ms;
  const auto delay_ms = jump.between(0, jump.one_of({300, 3'000, 30'000}));
  logbook_.cause(jump, fmt::format("in {} ms, the clock jumps by {} s", delay_ms, by_ms / 1000));
  after(delay_ms, [this, by_ms] {
    if (is_calm_) return;
    skew_ms += by_ms;
    logbook_.count("fault", by_ms > 0 ? kJumpsForward : kJumpsBack);
  });
}

// One at a time. Nobody asks again for one that a crash has lost, so it may never take effect or not end in time.
void FailingMachine::pause_for_a_while() {
  auto occasion = occasions_.next("pause");
  if (!strikes(occasion, mix_.pauses)) return;
  const auto delay_ms = occasion.between(0, occasion.one_of({100, 1'000, 30'000}));
  logbook_.cause(occasion, fmt::format("in {} ms, someone pauses", delay_ms));
  after(delay_ms, [this, lot = occasion]() mutable {
    if (is_calm_ || !is_up() || pause_) return;
    const auto span_ms = lot.between(1, lot.one_of({1'000, 30'000, 600'000}));
    auto& pause = pause_.emplace();
    pause.set_caller("tester");
    pause.set_since_ms(clock_ms());
    if (lot.in_thousand(500)) pause.set_until_ms(clock_ms() + span_ms);
    const auto objects = objects_under(engine().world().state, pause);
    if (!objects.empty() && lot.in_thousand(600)) {
      const auto& key = objects[lot.next() % objects.size()].key();
      lot.in_thousand(500) ? pause.set_object(key) : pause.set_namespace_(Key::parse(key).space);
    }
    engine().pause(pause, clock_ms());
    logbook_.count("fault", kPause);
    after(span_ms + 1, [this] { resume(); });
  });
}

void FailingMachine::retain_soon() {
  auto occasion = occasions_.next("retention");
  if (!strikes(occasion, mix_.retentions)) return;
  const auto delay_ms = occasion.between(0, occasion.one_of({100, 1'000, 30'000}));
  logbook_.cause(occasion, fmt::format("in {} ms, retention begins", delay_ms));
  after(delay_ms, [this, lot = occasion]() mutable {
    if (is_calm_ || !is_up() || is_retaining()) return;
    // What it drops can no longer be verified.
    if (const auto breach = verify(); !breach.empty()) violate(kReplayAgrees, breach);
    retain({.age_ms = lot.one_of({0, 1, 60'000}), .bytes = static_cast<std::uint64_t>(lot.one_of({0, 1, 100}))},
           lot.one_of({5, 50, 1'000}));
    logbook_.count("fault", kRetention);
  });
}

void FailingMachine::resume() {
  pause_.reset();
  if (!is_up()) return;
  for (const auto& pause : pauses_in(engine().world().state)) engine().unpause(pause, "tester", clock_ms());
}

bool FailingMachine::is_wholly_paused() {
  if (!pause_ || !is_of_everything(*pause_) || (pause_->until_ms() != 0 && pause_->until_ms() <= clock_ms()))
    return false;
  const auto is_it = [&](const pb::Pause& stored) { return stored.since_ms() == pause_->since_ms(); };
  return std::ranges::any_of(pauses_in(disk()), is_it);
}

void FailingMachine::calm_down() {
  is_calm_ = true;
  spells_.clear();
  logbook_.note("the faults stop");
  run(std::max(last_arrival_ms_ - now_ms(), std::int64_t{0}) + kStalestReadMs);
  run_until([&] { return is_up(); });
  resume();
  control("PATCH", "settings", R"({"staleMs": 0})");
}

std::optional<Machine::Crash> FailingMachine::crash_at(const Moment& moment) {
  if (mix_.crashes == 0 || is_calm_) return std::nullopt;
  const auto when = name_of(moment.step, moment.is_after);
  auto lot = occasions_.next(moment.is_of_write ? when + " of a write" : when, moment.subject);
  if (!strikes(lot, mix_.crashes) || (!moment.is_of_write && !lot.in_thousand(100))) return std::nullopt;
  const Crash crash{.down_ms = lot.between(0, lot.one_of({50, 3'000, 120'000})),
                    .keeps_unsynced = lot.in_thousand(500)};
  const auto fate = !has_unsynced() ? "" : crash.keeps_unsynced ? kUnsyncedKept : kUnsyncedLost;
  logbook_.cause(lot, fmt::format("crash {} ({}), down for {} ms{}{}", when, moment.subject, crash.down_ms,
                                  fate.empty() ? "" : ", ", fate));
  logbook_.count("fault", "crash " + when);
  if (!fate.empty()) logbook_.count("fault", fate);
  return crash;
}

std::int64_t FailingMachine::sync_ms(const Moment& of_commit) {
  return occasions_.next("sync", of_commit.subject).between(1, mix_.longest_sync_ms);
}

void FailingMachine::violate(std::string_view invariant, std::string what) {
  logbook_.violate(invariant, std::move(what));
}

const Mishap* FailingMachine::mishap_for(const HttpRequest& request, Lot& occasion) {
  const bool writes = is_write(request);
  const auto fits = [&](const Mishap& mishap) {
    return mishap.hits != (writes ? Mishap::Hits::kReads : Mishap::Hits::kWrites);
  };
  auto& spell = spells_[std::string(service_of(request.url))];
  if (now_ms() < spell.until_ms && fits(*spell.mishap)) return spell.mishap;
  if (mix_.mishaps.empty()) return nullptr;
  const auto* mishap = mix_.mishaps[occasion.next() % mix_.mishaps.size()];
  // Few calls are of the sort that the sandbox's faults apply to.
  const auto rate = (writes ? mix_.on_writes : mix_.on_reads) * (mishap->way == Way::kOrdered && !writes ? 10 : 1);
  if (!strikes(occasion, rate) || !fits(*mishap)) return nullptr;
  if (mishap->way == Way::kOrdered) return mishap;
  const auto lasts_ms = mishap->can_last && occasion.in_thousand(200) ? occasion.between(500, 60'000) : 0;
  if (lasts_ms != 0) spell = {mishap, now_ms() + lasts_ms};
  logbook_.cause(occasion, fmt::format("{}: {} {}{}", mishap->name, request.method, request.url,
                                       lasts_ms == 0 ? "" : fmt::format(", and all its service for {} ms", lasts_ms)));
  logbook_.count("fault", mishap->name);
  return mishap;
}

void FailingMachine::carry(const HttpRequest& request, Respond respond) {
  auto lot = occasions_.next(request.method, request.url);
  auto out_ms = lot.between(1, mix_.longest_call_ms / 2);
  auto back_ms = lot.between(1, mix_.longest_call_ms / 2);
  const auto* mishap = mishap_for(request, lot);
  const auto is = [&](Way way) { return mishap && mishap->way == way; };
  if (is(Way::kTurnedAway)) return respond(out_ms + back_ms, mishap->answer(request, lot));
  if (is(Way::kSlow)) back_ms = lot.between(1'000, 30'000);
  if (is(Way::kLandsLate)) {
    respond(out_ms, mishap->answer(request, lot));
    out_ms = lot.between(out_ms, kLatestLandingMs);
  }
  last_arrival_ms_ = std::max(last_arrival_ms_, now_ms() + out_ms);
  after(out_ms, [=, this, crashes_before = crashes(), respond = std::move(respond)]() mutable {
    if (crashes() != crashes_before && is_write(request)) logbook_.count("fault", kLandsAfterCrash);
    auto result = arrive(request, mishap, lot);
    if (mishap && mishap->way == Way::kLandsLate) return;
    respond(back_ms, mishap && mishap->way == Way::kLands ? mishap->answer(request, lot) : std::move(result));
  });
}

HttpResult FailingMachine::arrive(const HttpRequest& request, const Mishap* mishap, const Lot& occasion) {
  const bool is_ordered = mishap && mishap->way == Way::kOrdered;
  if (is_ordered) control("POST", "faults", mishap->order);
  auto reply = cloud.handle(request);
  if (is_ordered) control("DELETE", "faults");
  if (is_ordered && reply.met_fault) {
    logbook_.cause(occasion, fmt::format("{}: {} {}", mishap->name, request.method, request.url));
    logbook_.count("fault", mishap->name);
  }
  if (reply.is_stale) logbook_.count("fault", kStaleRead);
  if (logbook_.keeps_transcript() && reply.response) note_call(request, *reply.response);
  story->after_call(request, reply);
  if (reply.response) return std::move(*reply.response);
  return std::unexpected(CallFailure{CallFailure::Kind::kLost, "connection reset"});
}

// A read is left out if it shows nothing new.
void FailingMachine::note_call(const HttpRequest& request, const HttpResponse& response) {
  if (!is_write(request) && std::exchange(last_noted_[request.url], response.body) == response.body) return;
  const bool is_refusal = is_write(request) && response.status >= 400;
  logbook_.note(fmt::format("cloud: {} {}{}{} -> {}{}{}", request.method, request.url, request.body.empty() ? "" : " ",
                            request.body, response.status, is_refusal ? " " : "", is_refusal ? response.body : ""));
}

}  // namespace kedge::simulator
