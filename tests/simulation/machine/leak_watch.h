#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "daemon/metrics/metrics.h"
#include "tests/simulation/machine/machine.h"

namespace kedge {

// Looks for secrets in all that kedge stores or shows. It takes over the daemon's log, so there can be only one at a
// time.
class LeakWatch {
 public:
  LeakWatch();
  LeakWatch(const LeakWatch&) = delete;
  LeakWatch& operator=(const LeakWatch&) = delete;
  ~LeakWatch();

  // Gives it the daemon's log and metrics, from its next start.
  void observe(Machine& machine);
  Metrics& metrics() { return *metrics_; }

  // It is then known plain, in base64, and however its punctuation is escaped.
  void watch_for(const std::string& secret);

  void search(std::string_view text, const std::string& place);
  void search(const Admission& admission);
  // Searches the events, the tables, each object with its status and its history, the log and the metrics.
  void search_everywhere(Machine& machine);

  // Where a secret was found.
  const std::set<std::string>& places() const { return places_; }

  std::function<void(std::string_view line)> on_log;

 private:
  std::unique_ptr<Metrics> metrics_;
  std::string earlier_metrics_;  // as each crash left them
  std::string log_;
  std::set<std::string> traces_;
  std::set<std::string> places_;
};

// Whether the text holds the secret in any of the forms that a LeakWatch knows.
bool holds_secret(std::string_view text, const std::string& secret);

}  // namespace kedge
