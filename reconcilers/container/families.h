#pragma once

#include "reconcilers/core/family.h"

namespace kedge {

const Family& artifact_repository_family();
const Family& cloud_run_family();
const Family& scheduler_job_family();

}  // namespace kedge
