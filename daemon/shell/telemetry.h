#pragma once

#include <set>
#include <string>

#include "daemon/api/watches.h"
#include "daemon/metrics/metrics.h"
#include "daemon/shell/follower.h"
#include "daemon/shell/log.h"

namespace kedge {

// Passes what the engine does to all in the daemon that want to hear of it.
class Telemetry : public Metrics {
 public:
  void folded(const pb::Event& event, const Folded& object) override {
    Metrics::folded(event, object);
    log_event(event, object);
    watches.folded(event, object);
    if (follower) follower->folded(event, object);
    const auto has_connection = [](const auto& side) { return side && !side->findings().connection().empty(); };
    if (has_connection(object.before) || has_connection(object.after)) connected.insert(event.key());
  }

  Watches watches;
  Follower* follower = nullptr;
  std::set<std::string> connected;  // the objects whose connection secrets may have changed
};

}  // namespace kedge
