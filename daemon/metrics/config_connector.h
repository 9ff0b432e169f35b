#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <string>

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/key.h"

namespace kedge {

// Three of Config Connector's metrics, under its names and labels, for the dashboards that were made for it.
class ConfigConnectorMetrics {
 public:
  ConfigConnectorMetrics(prometheus::Registry& registry, const Catalog& catalog);

  void count(const Key& key, const std::string& reason, int by);
  void reconciled(const Key& key, bool has_failed, double seconds);

 private:
  prometheus::Labels labels_of(const Key& key, const std::string& status) const;

  const Catalog& catalog_;
  prometheus::Family<prometheus::Counter>& requests_;
  prometheus::Family<prometheus::Histogram>& durations_;
  prometheus::Family<prometheus::Gauge>& resources_;
};

}  // namespace kedge
