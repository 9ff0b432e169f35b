#include "daemon/engine/budgets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kedge {
namespace {

constexpr std::uint32_t kUnknownQuota = 600;

// A tenth of the quota may go at once and the rest is spread, so that no minute holds more than all of it.
constexpr double kBurstShare = 0.1;

}  // namespace

Lane Budgets::lane(std::string_view host, const pb::Quota& kinds_quota, std::string_view project, bool is_write) const {
  const auto configured = options_.quotas.find(host);
  const auto& quota = configured == options_.quotas.end() ? kinds_quota : configured->second;
  if (const auto own = is_write ? quota.writes_per_minute() : quota.reads_per_minute(); own != 0) {
    return {fmt::format("{} {} {}", host, project, is_write ? "writes" : "reads"), own};
  }
  return {fmt::format("{} {}", host, project),
          quota.calls_per_minute() != 0 ? quota.calls_per_minute() : kUnknownQuota};
}

std::int64_t Budgets::ready_ms(const Lane& lane, std::int64_t now_ms) {
  if (!options_.enabled) return now_ms;
  const double burst = std::max(1.0, kBurstShare * lane.per_minute);
  const double per_ms = (1 - kBurstShare) * lane.per_minute / 60'000;
  auto& bucket = buckets_.try_emplace(lane.name, Bucket{burst, now_ms}).first->second;
  if (now_ms > bucket.filled_ms) {
    bucket.calls = std::min(burst, bucket.calls + per_ms * static_cast<double>(now_ms - bucket.filled_ms));
    bucket.filled_ms = now_ms;
  }
  return bucket.calls >= 1 ? now_ms : now_ms + static_cast<std::int64_t>(std::ceil((1 - bucket.calls) / per_ms));
}

}  // namespace kedge
