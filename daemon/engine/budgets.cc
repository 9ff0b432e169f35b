#include "daemon/engine/budgets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kedge {
namespace {

constexpr std::uint32_t kUnknownQuota = 600;

// A tenth of the quota may go at once and the rest is spread, so that no minute holds more than all of it.
constexpr double kBurstShare = 0.1;

double calls_per_ms(const Lane& lane) { return (1 - kBurstShare) * lane.per_minute / 60'000; }

}  // namespace

Lane Budgets::lane(std::string_view host, const pb::Api& api, std::string_view project, Use use) const {
  const auto& kinds_quota = host == api.host() ? api.quota() : pb::Quota::default_instance();
  const auto configured = options_.quotas.find(host);
  const auto& quota = configured == options_.quotas.end() ? kinds_quota : configured->second;
  if (use == Use::kCreateOrDelete && quota.creates_per_minute() != 0)
    return {fmt::format("{} {} creates", host, project), quota.creates_per_minute()};
  const bool is_write = use != Use::kRead;
  if (const auto own = is_write ? quota.writes_per_minute() : quota.reads_per_minute(); own != 0) {
    return {fmt::format("{} {} {}", host, project, is_write ? "writes" : "reads"), own};
  }
  return {fmt::format("{} {}", host, project),
          quota.calls_per_minute() != 0 ? quota.calls_per_minute() : kUnknownQuota};
}

Budgets::Bucket& Budgets::filled(const Lane& lane, std::int64_t now_ms) {
  const double burst = std::max(1.0, kBurstShare * lane.per_minute);
  const auto first = empty_ms_ ? Bucket{0, *empty_ms_} : Bucket{burst, now_ms};
  auto& bucket = buckets_.try_emplace(lane.name, first).first->second;
  if (now_ms > bucket.filled_ms) {
    const double earned = calls_per_ms(lane) * static_cast<double>(now_ms - bucket.filled_ms);
    bucket.calls = std::min(burst - bucket.held, bucket.calls + earned);
    bucket.filled_ms = now_ms;
  }
  return bucket;
}

std::int64_t Budgets::ready_ms(const Lane& lane, std::int64_t now_ms) {
  if (!options_.enabled) return now_ms;
  const double calls = filled(lane, now_ms).calls;
  return calls >= 1 ? now_ms : now_ms + static_cast<std::int64_t>(std::ceil((1 - calls) / calls_per_ms(lane)));
}

}  // namespace kedge
