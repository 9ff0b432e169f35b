#pragma once

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/model/crd.h"

namespace kedge {

// The CRD that takes the manifests that `validate` takes, as far as a CRD can say it: docs/schema.md has the rest.
// A reference by `name` is allowed only to a kind of the catalog.
Crd crd_of(const Kind& kind, const Catalog& catalog = {});

// Its printer columns.
std::vector<Crd::Column> columns_of(const Kind& kind);

}  // namespace kedge
