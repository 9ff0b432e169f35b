#include <boost/algorithm/string/replace.hpp>

#include "reconcilers/container/gke_family.h"

namespace kedge {
namespace {

class GkeNodePool : public GkeFamily {
 public:
  GkeNodePool() : GkeFamily({.node_config = "config", .versions = {"version"}, .switches = {"autoscaling"}}) {}

  // The size of a pool that has an autoscaler is the autoscaler's.
  void judge(const Context& context, const json::object* live, Diff& diff) const override {
    GkeFamily::judge(context, live, diff);
    if (!live || !find(diff.resource, "autoscaling")) return;
    std::erase_if(diff.differences, [](const Difference& one) { return one.change.path() == "spec.nodeCount"; });
  }

  Writes create(Context& context, const Diff& diff) const override {
    auto completed = diff;
    add_default_scopes(context, completed.resource);
    return GkeFamily::create(context, completed);
  }

  // A manager and its instance group have the same name.
  void status(const Context& /*context*/, const json::object& live, json::object& fields) const override {
    json::array groups;
    for (const auto& url : array_of(find(live, "instanceGroupUrls")))
      groups.emplace_back(boost::replace_first_copy(text_of(&url), "/instanceGroupManagers/", "/instanceGroups/"));
    if (!groups.empty()) fields["managedInstanceGroupUrls"] = std::move(groups);
  }
};

}  // namespace

const Family& gke_node_pool_family() {
  static const GkeNodePool kFamily;
  return kFamily;
}

}  // namespace kedge
