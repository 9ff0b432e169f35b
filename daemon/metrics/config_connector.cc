#include "daemon/metrics/config_connector.h"

#include <fmt/format.h>

namespace kedge {

ConfigConnectorMetrics::ConfigConnectorMetrics(prometheus::Registry& registry, const Catalog& catalog)
    : catalog_(catalog),
      requests_(prometheus::BuildCounter()
                    .Name("configconnector_reconcile_requests_total")
                    .Help("Times that an object had calls to make and came to rest.")
                    .Register(registry)),
      durations_(prometheus::BuildHistogram()
                     .Name("configconnector_reconcile_request_duration_seconds")
                     .Help("Time from an object's having calls to make until it comes to rest.")
                     .Register(registry)),
      resources_(prometheus::BuildGauge()
                     .Name("configconnector_applied_resources_total")
                     .Help("Resources, by the reason of their Ready condition.")
                     .Register(registry)) {}

prometheus::Labels ConfigConnectorMetrics::labels_of(const Key& key, const std::string& status) const {
  const auto* kind = catalog_.find(key.kind);
  // Its name notwithstanding, the label holds no version.
  return {{"group_version_kind", kind ? fmt::format("{}.{}", key.kind, kind->file().group()) : key.kind},
          {"namespace", key.space},
          {"status", status}};
}

void ConfigConnectorMetrics::count(const Key& key, const std::string& reason, int by) {
  auto& gauge = resources_.Add(labels_of(key, reason));
  gauge.Increment(by);
  // Namespaces come and go, and dashboards count these series.
  if (gauge.Value() == 0) resources_.Remove(&gauge);
}

void ConfigConnectorMetrics::reconciled(const Key& key, bool has_failed, double seconds) {
  static const prometheus::Histogram::BucketBoundaries kBuckets = {5, 10, 25, 60, 300, 600, 900, 1800, 2700, 3600};
  const auto labels = labels_of(key, has_failed ? "ERROR" : "OK");
  requests_.Add(labels).Increment();
  durations_.Add(labels, kBuckets).Observe(seconds);
}

}  // namespace kedge
