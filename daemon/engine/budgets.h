#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "proto/api.pb.h"

namespace kedge {

// The calls that count against one of Google's quotas.
struct Lane {
  std::string name;
  std::uint32_t per_minute = 0;

  std::string service() const { return name.substr(0, name.find(' ')); }
  bool operator==(const Lane&) const = default;
};

// How many calls may go to each service for each project. The daemon and the plans that it makes share one.
class Budgets {
 public:
  struct Options {
    bool enabled = true;
    std::map<std::string, pb::Quota, std::less<>> quotas;  // by host, in place of those in the kinds' files
    std::size_t least_listed = 4;                          // Fewer objects of one collection are read one by one.
  };

  enum class Use { kRead, kWrite, kCreateOrDelete };

  explicit Budgets(Options options) : options_(std::move(options)) {}

  const Options& options() const { return options_; }

  // The quota of `api` holds only for its own host.
  Lane lane(std::string_view host, const pb::Api& api, std::string_view project, Use use) const;

  // When the lane will next have a call to spend.
  std::int64_t ready_ms(const Lane& lane, std::int64_t now_ms);
  void spend(const Lane& lane) { buckets_[lane.name].calls -= 1; }
  void refund(const Lane& lane) { buckets_[lane.name].calls += 1; }

  // For a call that is paid for and cannot leave yet. Until it is released the lane earns nothing in its place, or the
  // two could leave together.
  void hold(const Lane& lane, std::int64_t now_ms) { ++filled(lane, now_ms).held; }
  void release(const Lane& lane, std::int64_t now_ms) { --filled(lane, now_ms).held; }

  // After a restart, since the last run may just have spent all that could go at once.
  void start_empty(std::int64_t now_ms) { empty_ms_ = now_ms; }

 private:
  struct Bucket {
    double calls = 0;
    std::int64_t filled_ms = 0;
    int held = 0;
  };

  Bucket& filled(const Lane& lane, std::int64_t now_ms);

  Options options_;
  std::optional<std::int64_t> empty_ms_;
  std::map<std::string, Bucket> buckets_;
};

}  // namespace kedge
