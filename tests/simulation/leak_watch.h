#pragma once

#include <set>
#include <string>
#include <string_view>

#include "daemon/metrics/metrics.h"
#include "tests/simulation/rig.h"

namespace kedge {

// A rig with the daemon's log and metrics, which looks for secrets in all that kedge stores or shows. It takes over
// standard error, so there can be only one at a time.
class LeakWatch {
 public:
  LeakWatch();
  LeakWatch(const LeakWatch&) = delete;
  LeakWatch& operator=(const LeakWatch&) = delete;
  ~LeakWatch();

  // It is then known plain, in base64, and however its punctuation is escaped.
  void watch_for(const std::string& secret);

  void search(std::string_view text, const std::string& place);
  // Searches the plan for it and then its verdicts. Returns the first refusal, or "".
  std::string plan_and_submit(const Submission& submission);
  // Searches the events, the tables, each object with its status and its history, the log and the metrics.
  void search_everywhere();

  // Where a secret was found.
  const std::set<std::string>& places() const { return places_; }

  class Telemetry : public Metrics {
    void folded(const pb::Event& event, const Folded& object) override;
  } telemetry;
  Rig rig;

 private:
  std::set<std::string> traces_;
  std::set<std::string> places_;
};

// Whether the text holds the secret in any of the forms that a LeakWatch knows.
bool holds_secret(std::string_view text, const std::string& secret);

}  // namespace kedge
