#pragma once

#include "reconcilers/core/family.h"
#include "reconcilers/core/requests.h"

namespace kedge {

// What the clusters and the node pools of Kubernetes Engine have in common.
class GkeFamily : public Family {
 public:
  // The API fields that differ between the two, as dotted paths.
  struct Layout {
    std::string node_config;
    std::vector<std::string> versions;
    // Objects that the API turns on with `enabled`, and a manifest by giving them.
    std::vector<std::string> switches;
  };
  explicit GkeFamily(Layout layout) : layout_(std::move(layout)) {}

  void rewrite(json::object& spec) const override;
  void to_view(const Context& context, json::object& resource) const override;
  void to_api(const Context& context, json::object& resource) const override;
  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& ownership) const override;
  void judge(const Context& context, const json::object* live, Diff& diff) const override;
  Writes update(Context& context, const json::object& live, const Diff& diff) const override;

 protected:
  // Gives nodes that the manifest does not describe the scopes that Config Connector gives them.
  void add_default_scopes(const Context& context, json::object& resource) const;
  // Returns whether the request has to go before all others.
  virtual bool adjust(Request& /*request*/) const { return false; }

 private:
  Layout layout_;
};

const Family& gke_cluster_family();
const Family& gke_node_pool_family();

}  // namespace kedge
