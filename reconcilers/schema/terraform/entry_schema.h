#pragma once

#include "reconcilers/schema/model/schema.h"
#include "reconcilers/schema/terraform/provider_schema.h"
#include "reconcilers/schema/terraform/service_mapping.h"

namespace kedge {

struct EntrySchema {
  Schema spec;
  Schema status;
};

// What one entry of a mapping makes of its resource. A problem's path is the field's, in Terraform's names.
EntrySchema entry_schema(const MappingEntry& entry, const TerraformField& resource, Problems& problems);

}  // namespace kedge
