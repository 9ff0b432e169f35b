#include "reconcilers/data/families.h"

namespace kedge::data {
namespace {

class SpannerInstanceFamily : public Family {
 public:
  // Under an autoscaler the counts are output only, though a manifest that was dumped from a cluster may have them.
  void rewrite(json::object& spec) const override {
    if (spec.contains("autoscalingConfig")) {
      spec.erase("numNodes");
      spec.erase("processingUnits");
    }
  }

  // One that is given no capacity gets a node, as in Config Connector.
  Writes create(Context& context, const Diff& diff) const override {
    auto completed = diff;
    auto& instance = completed.resource;
    if (!instance.contains("autoscalingConfig") && !instance.contains("processingUnits"))
      instance.emplace("nodeCount", 1);
    return Family::create(context, completed);
  }
};

}  // namespace

const Family& spanner_instance_family() {
  static const SpannerInstanceFamily kFamily;
  return kFamily;
}

}  // namespace kedge::data
