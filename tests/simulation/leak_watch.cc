#include "tests/simulation/leak_watch.h"

#include <gtest/gtest.h>
#include <re2/re2.h>

#include <algorithm>

#include "daemon/engine/history.h"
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
    EXPECT_TRUE(RE2::PartialMatch(form, kRun, &run)) << "it could not be told from other text: " << form;
    traces.insert(run);
  }
  return traces;
}

bool holds_any(std::string_view text, const std::set<std::string>& traces) {
  return std::ranges::any_of(traces, [&](const std::string& trace) { return text.contains(trace); });
}

}  // namespace

bool holds_secret(std::string_view text, const std::string& secret) { return holds_any(text, traces_of(secret)); }

void LeakWatch::Telemetry::folded(const pb::Event& event, const Folded& object) {
  Metrics::folded(event, object);
  log_event(event, object);
}

LeakWatch::LeakWatch() {
  testing::internal::CaptureStderr();
  rig.observer = &telemetry;
  EXPECT_TRUE(rig.restart());
}

LeakWatch::~LeakWatch() { testing::internal::GetCapturedStderr(); }

void LeakWatch::watch_for(const std::string& secret) { traces_.merge(traces_of(secret)); }

void LeakWatch::search(std::string_view text, const std::string& place) {
  if (holds_any(text, traces_)) places_.insert(place);
}

std::string LeakWatch::plan_and_submit(const Submission& submission) {
  search(to_text(rig.plan(submission)), "a plan");
  std::string refusal;
  for (const auto& verdict : rig.submit(submission).verdicts) {
    for (const auto& problem : verdict.problems.all()) {
      search(problem.path + problem.message, "an error");
      if (!problem.is_warning && refusal.empty()) refusal = problem.message;
    }
  }
  return refusal;
}

void LeakWatch::search_everywhere() {
  const auto world = rig.engine().world();
  // Protobuf keeps a string as it is, so to search a message's bytes is to search each of its fields.
  for (const auto& event : rig.events()) search(event.SerializeAsString(), "an event");
  for (int table = 0; table < pb::Table_ARRAYSIZE; ++table) {
    rig.disk().scan(pb::Table(table), "", [&](std::string_view key, std::string_view value) {
      search(std::string(key).append(value), "the table " + pb::Table_Name(pb::Table(table)));
      return true;
    });
  }
  rig.disk().objects("", [&](const pb::ObjectState& state) {
    auto view = object_view(load_object(world, state));
    search(to_text(view["status"]), "a status");
    view.erase("status");
    search(to_text(view), "an object");
    Timeline timeline(world, Key::parse(state.key()));
    for (const auto& event : rig.events()) {
      if (event.key() == state.key()) timeline.add(event);
    }
    search(to_text(timeline.take()), "a history");
  });
  search(telemetry.text(rig.engine(), 0, rig.now_ms()), "the metrics");
  search(testing::internal::GetCapturedStderr(), "the log");
  testing::internal::CaptureStderr();
}

}  // namespace kedge
