#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/pause.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/text.h"
#include "tests/simulation/machine/leak_watch.h"
#include "tests/simulation/simulator/accounts.h"
#include "tests/simulation/simulator/failing_machine.h"

namespace kedge::simulator {
namespace {

constexpr std::string_view kNothingLost = "nothing acknowledged is lost";
constexpr std::string_view kNoLeak = "no secret leaks";
constexpr std::string_view kWithinBudget = "budgets hold";
constexpr std::string_view kPauseHolds = "no write leaves under a pause";

constexpr std::string_view kConfirms = "confirms a resource";
constexpr std::string_view kAsksForRead = "has a resource read";
constexpr std::string_view kIsGivenUp = "is given up";

// Far above what a story needs.
constexpr std::size_t kMostEvents = 200'000;

// A failing machine, held to the invariants that need no knowledge of the story.
class CheckedMachine : public FailingMachine {
 public:
  CheckedMachine(std::uint64_t seed, Logbook& logbook)
      : FailingMachine(seed, logbook), book_(logbook), meter_(catalog(), Lot(seed).of("budgets")) {
    book_.elapsed_ms = [this] { return now_ms() - kEpochMs; };
    if (book_.keeps_transcript()) watch_.on_log = [this](auto line) { book_.note(fmt::format("kedge: {}", line)); };
    budget_options = meter_.options();
    // A story has few objects in any one collection.
    budget_options.least_listed = Lot(seed).of("listings").one_of({1, 1, 2, 4});
    watch_.observe(*this);
  }

  void boot() {
    const auto outcome = restart();
    hold(kKeepsRunning, outcome ? "" : outcome.error());
  }

  Admission submit(Submission submission) {
    submission.caller = "tester";
    // What the first try that reached the disk was told, though its client never heard it.
    std::optional<Admission> stored;
    for (;;) {
      run_until([&] { return is_up(); });
      auto admission = engine().submit(submission, clock_ms());
      watch_secrets();
      watch_.search(admission);
      if (admission.is_refused()) return std::move(stored).value_or(std::move(admission));
      receipts_.await(engine().world().state, admission);
      const auto seq = engine().world().state.head().seq();
      const auto crashes_before = crashes();
      run_until([&] { return crashes() != crashes_before || engine().synced_seq() >= seq; });
      if (!stored && disk().head().seq() >= seq) stored = std::move(admission);
      if (crashes() == crashes_before) break;
    }
    receipts_.acknowledge();
    return std::move(stored).value();
  }

  void conclude() {
    search_for_secrets();
    boot();
    hold(kReplayAgrees, verify());
  }

  std::string journal_digest() const {
    std::string bytes;
    for (const auto& event : events()) event.AppendToString(&bytes);
    for (const auto table : {pb::OBJECTS, pb::VAULT}) {
      disk().scan(table, "", [&](std::string_view key, std::string_view value) {
        bytes.append(key).append(value);
        return true;
      });
    }
    return to_hex(digest(bytes));
  }

 private:
  void hold(std::string_view invariant, const std::string& breach) {
    book_.count("invariant", invariant);
    if (!breach.empty()) violate(invariant, breach);
  }

  void note_write(const std::string& subject) {
    book_.count("invariant", kSyncedIntent);
    if (is_wholly_paused()) violate(kPauseHolds, "kedge wrote to " + subject);
  }

  void carry_outside(const CallRequest& request, Respond respond) override {
    if (is_write(request)) note_write(subject_of(request));
    FailingMachine::carry_outside(request, std::move(respond));
  }

  void carry(const HttpRequest& request, Respond respond) override {
    if (is_write(request)) note_write(request.url);
    hold(kWithinBudget, meter_.check(request, now_ms(), clock_ms()));
    FailingMachine::carry(request, std::move(respond));
  }

  void storing(const pb::Event& event) override {
    if (event.has_paused() && is_of_everything(event.paused())) book_.count("invariant", kPauseHolds);
    if (event.listed().unchanged() != 0) book_.count("listing", kConfirms);
    if (event.listed().to_read() != 0) book_.count("listing", kAsksForRead);
    if (!event.listed().given_up().empty()) book_.count("listing", kIsGivenUp);
    if (events().size() > kMostEvents) violate(kKeepsRunning, "its journal grows without end");
  }

  void started() override {
    book_.note("kedge starts");
    hold(kNothingLost, receipts_.check(engine()));
  }

  void watch_secrets() {
    for (; secrets_watched_ < story->secrets().size(); ++secrets_watched_)
      watch_.watch_for(story->secrets()[secrets_watched_]);
  }

  void search_for_secrets() {
    watch_secrets();
    for (const auto& event : events()) {
      if (const auto password = engine().secret(event.applied().made_secret())) watch_.watch_for(*password);
    }
    watch_.search_everywhere(*this);
    const auto& places = watch_.places();
    if (secrets_watched_ > 0) book_.count("invariant", kNoLeak);
    if (!places.empty()) violate(kNoLeak, fmt::format("one is in {}", fmt::join(places, ", ")));
  }

  Logbook& book_;
  LeakWatch watch_;
  std::size_t secrets_watched_ = 0;
  Receipts receipts_;
  Meter meter_;
};

class MachineStage : public Stage {
 public:
  MachineStage(CheckedMachine& machine, Logbook& logbook) : machine_(machine), logbook_(logbook) {}

  Admission submit(Submission submission) override { return machine_.submit(std::move(submission)); }
  void run(std::int64_t span_ms) override { machine_.run(span_ms); }
  std::int64_t now_ms() const override { return machine_.now_ms(); }
  const Catalog& catalog() const override { return machine_.catalog(); }
  sandbox::Cloud& cloud() override { return machine_.cloud; }
  PostgresStandIn& postgres() override { return machine_.postgres; }

  std::optional<json::object> get(const Key& key) override {
    const auto object = load_object(machine_.engine().world(), key.text());
    return object ? std::optional(object_view(*object)) : std::nullopt;
  }

  void note(std::string line) override { logbook_.note(line); }
  void count(std::string_view group, std::string_view name) override { logbook_.count(group, name); }
  void violate(std::string_view invariant, std::string what) override { logbook_.violate(invariant, std::move(what)); }

 private:
  CheckedMachine& machine_;
  Logbook& logbook_;
};

void perform(const Trial& trial, Story& story, CheckedMachine& machine, Report& report) {
  for (std::size_t act = 0; act < story.acts(); ++act) {
    if (trial.acts && std::ranges::count(*trial.acts, act) == 0) continue;
    report.acts.push_back(act);
    machine.begin(act);
    story.play(act);
  }
  machine.calm_down();
  story.conclude();
  machine.conclude();
}

}  // namespace

Report simulate(const Trial& trial) {
  seed_sodium(trial.seed);
  Report report;
  Logbook logbook(trial, report);
  CheckedMachine machine(trial.seed, logbook);
  MachineStage stage(machine, logbook);
  std::unique_ptr<Story> story;
  try {
    for (const auto& text : trial.kind_files) machine.define(parse_kind_file(text).value());
    machine.boot();
    story = make_story(trial.seed, trial.kinds, stage);
    machine.story = story.get();
    perform(trial, *story, machine, report);
  } catch (const Logbook::Violated&) {
    logbook.note("FAILED: " + report.invariant);
  } catch (const std::exception& thrown) {
    report.invariant = Machine::kKeepsRunning;
    report.what = thrown.what();
  }
  report.objects = story ? story->objects() : 0;
  report.events = machine.disk().head().seq();
  for (const auto& event : machine.events()) {
    if (const auto& intent = event.decided().intent(); event.decided().has_intent()) {
      report.writes.insert(fmt::format("{} {} for {}", Key::parse(event.key()).kind,
                                       pb::Intent::Purpose_Name(intent.purpose()), pb::Cause_Name(intent.cause())));
    }
  }
  report.journal = machine.journal_digest();
  return report;
}

Tally blank_tally() {
  Tally tally;
  for (const auto& [group, name] : story_counts(Catalog())) tally[group][name] = 0;
  for (const auto& name : FailingMachine::fault_names()) tally["fault"][name] = 0;
  for (const auto name : {Machine::kSyncedIntent, Machine::kKeepsRunning, kNothingLost, kNoLeak, kWithinBudget,
                          Machine::kReplayAgrees, kPauseHolds})
    tally["invariant"][std::string(name)] = 0;
  for (const auto name : {kConfirms, kAsksForRead, kIsGivenUp}) tally["listing"][std::string(name)] = 0;
  return tally;
}

}  // namespace kedge::simulator
