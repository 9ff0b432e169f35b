#pragma once

#include "ops/sandbox/change.h"
#include "tests/simulation/simulator/story/cast.h"

namespace kedge::simulator {

// Judges each change in the cloud as it happens, and keeps the cast's copy of the cloud.
class CloudWatch {
 public:
  explicit CloudWatch(Cast& cast) : cast_(cast) {}

  void changed(const sandbox::Change& change);
  void answered(const HttpRequest& request, const sandbox::Reply& reply);

  // From now on, any write is a violation.
  void expect_rest() { is_resting_ = true; }
  std::size_t reads() const { return reads_; }

 private:
  void vanished_by_hand(Thing& thing);
  void created(Thing& thing);
  void updated(Thing& thing, const json::object& before, std::int64_t time_ms);
  void changed_place(Thing& thing, const std::string& place, const json::object& before);
  void changed_power(Thing& thing);

  Cast& cast_;
  // By id, when kedge was told that a resource is not there. Each such answer justifies one create.
  std::map<std::string, std::vector<std::int64_t>> absences_;
  std::size_t reads_ = 0;
  bool is_resting_ = false;
};

}  // namespace kedge::simulator
