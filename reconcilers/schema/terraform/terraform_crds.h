#pragma once

#include <string>
#include <vector>

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/model/crd.h"
#include "reconcilers/schema/terraform/provider_schema.h"
#include "reconcilers/schema/terraform/service_mapping.h"

namespace kedge {

struct TerraformCrds {
  std::vector<Crd> crds;  // by group and kind
  std::vector<std::string> warnings;
  std::vector<std::string> errors;  // Each costs its own kind, and no other.
};

// A CRD for each of `kinds`, which may be in any case, or for every kind of the entries if there are none.
// The catalog tells what Terraform's JSON does not: which fields are immutable, and which numbers are whole.
TerraformCrds terraform_crds(const ProviderSchemas& providers, const std::vector<MappingEntry>& entries,
                             const std::vector<std::string>& kinds, const Catalog& catalog);

}  // namespace kedge
