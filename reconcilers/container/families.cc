#include "reconcilers/container/families.h"

#include "reconcilers/container/gke_family.h"

namespace kedge {

const Family* container_family(std::string_view code) {
  if (code == "artifact-repository") return &artifact_repository_family();
  if (code == "cloud-run") return &cloud_run_family();
  if (code == "container-cluster") return &gke_cluster_family();
  if (code == "container-node-pool") return &gke_node_pool_family();
  return code == "scheduler-job" ? &scheduler_job_family() : nullptr;
}

}  // namespace kedge
