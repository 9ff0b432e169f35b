#pragma once

#include <optional>

#include "reconcilers/schema/changes/expression.h"
#include "reconcilers/schema/changes/patterns.h"
#include "reconcilers/schema/model/schema.h"

namespace kedge {

// Whether a CEL rule holds for `self`, which fits `schema`. As in Kubernetes, a rule that ends in an error does not.
// Nothing if the answer depends on a function or a type that is not built here, or on a secret.
std::optional<bool> rule_holds(const Expression& rule, const json::value& self, const Schema& schema,
                               Patterns& patterns);

}  // namespace kedge
