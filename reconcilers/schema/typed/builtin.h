#pragma once

#include <string_view>
#include <vector>

#include "reconcilers/schema/model/crd.h"

namespace kedge {

// The descriptor set that the build makes of proto/crd/.
std::string_view typed_descriptors();

// The CRD of each kind of object that is defined there.
std::vector<Crd> typed_crds();

}  // namespace kedge
