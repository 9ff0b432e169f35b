#include "reconcilers/container/gke_family.h"

namespace kedge {

const Family* container_family(std::string_view code) {
  if (code == "container-cluster") return &gke_cluster_family();
  return code == "container-node-pool" ? &gke_node_pool_family() : nullptr;
}

}  // namespace kedge
