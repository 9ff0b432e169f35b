#pragma once

#include <expected>
#include <string>

#include "reconcilers/schema/model/crd.h"

namespace kedge {

// As read_crd, but it also refuses a schema that gives no clear verdict on values, as Kubernetes does: one with a
// field of no type, a pattern that does not compile, a default that does not fit, and the like.
std::expected<Crd, std::string> read_structural_crd(const Document& document);

}  // namespace kedge
