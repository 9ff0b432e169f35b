#include "tests/simulation/machine/leak_watch.h"

#include <re2/re2.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstring>

#include "daemon/shell/log.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// The first long run of letters and digits in the secret and in its base64: no way of escaping changes those.
std::set<std::string> traces_of(const std::string& secret) {
  static const RE2 kRun("([[:alnum:]]{16,})");
  std::set<std::string> traces;
  for (const auto& form : {secret, to_base64(secret)}) {
    std::string run;
    traces.insert(RE2::PartialMatch(form, kRun, &run) ? run : form);
  }
  return traces;
}

bool holds_any(std::string_view text, const std::set<std::string>& traces) {
  return std::ranges::any_of(traces, [&](const std::string& trace) {
    return memmem(text.data(), text.size(), trace.data(), trace.size()) != nullptr;
  });
}

class LoggingMetrics : public Metrics {
  void folded(const pb::Event& event, const Folded& object) override {
    Metrics::folded(event, object);
    log_event(event, object);
  }
};

class LineSink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit LineSink(std::function<void(std::string_view)> take) : take_(std::move(take)) {}

 private:
  void sink_it_(const spdlog::details::log_msg& line) override { take_({line.payload.data(), line.payload.size()}); }
  void flush_() override {}

  std::function<void(std::string_view)> take_;
};

// Where the daemon's lines go.
std::vector<spdlog::sink_ptr>& log_sinks() {
  // The daemon makes its logger with its first line.
  spdlog::set_level(spdlog::level::off);
  log_info("");
  spdlog::set_level(spdlog::level::info);
  return spdlog::get("kedge")->sinks();
}

}  // namespace

bool holds_secret(std::string_view text, const std::string& secret) { return holds_any(text, traces_of(secret)); }

LeakWatch::LeakWatch() {
  log_sinks() = {std::make_shared<LineSink>([this](std::string_view line) {
    log_.append(line).push_back('\n');
    if (on_log) on_log(line);
  })};
}

LeakWatch::~LeakWatch() { log_sinks().clear(); }

void LeakWatch::observe(Machine& machine) {
  machine.observer = [this, &machine]() -> Observer& {
    if (metrics_) earlier_metrics_ += metrics_->text(machine.engine(), 0, machine.clock_ms());
    metrics_ = std::make_unique<LoggingMetrics>();
    metrics_->count_objects(machine.disk());
    return *metrics_;
  };
}

void LeakWatch::watch_for(const std::string& secret) { traces_.merge(traces_of(secret)); }

void LeakWatch::search(std::string_view text, const std::string& place) {
  if (holds_any(text, traces_)) places_.insert(place);
}

void LeakWatch::search(const Admission& admission) {
  for (const auto& verdict : admission.verdicts) {
    for (const auto& problem : verdict.problems.all()) search(problem.path + problem.message, "an error");
  }
}

void LeakWatch::search_everywhere(Machine& machine) {
  const auto world = machine.engine().world();
  // Protobuf keeps a string as it is, so to search a message's bytes is to search each of its fields.
  for (const auto& event : machine.events()) search(event.SerializeAsString(), "an event");
  for (int table = 0; table < pb::Table_ARRAYSIZE; ++table) {
    const auto place = "the table " + pb::Table_Name(pb::Table(table));
    machine.disk().scan(pb::Table(table), "", [&](std::string_view key, std::string_view value) {
      search(std::string(key).append(value), place);
      return true;
    });
  }
  machine.disk().objects("", [&](const pb::ObjectState& state) {
    // The target of an IAM policy has no manifest, and `get` does not show it.
    auto view = state.manifest().empty() ? json::object() : object_view(load_object(world, state));
    search(to_text(view["status"]), "a status");
    view.erase("status");
    search(to_text(view), "an object");
    search(to_text(machine.history(Key::parse(state.key()))), "a history");
  });
  search(earlier_metrics_ + metrics_->text(machine.engine(), 0, machine.clock_ms()), "the metrics");
  search(log_, "the log");
}

}  // namespace kedge
