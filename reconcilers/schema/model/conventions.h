#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reconcilers/schema/model/crd.h"

// The shapes that all of Config Connector's kinds have in common.
namespace kedge {

// "addresses" for "Address".
std::string plural_of_kind(std::string_view kind);

// `external`, or `name` with an optional `namespace`. `kind` is what `name` refers to.
Schema reference_schema(std::string_view kind);

// `value`, or `valueFrom.secretKeyRef`.
Schema sensitive_schema();

// A status with only `conditions` and `observedGeneration`.
Schema status_schema();

// A whole object. It requires `spec` if that requires anything.
Schema object_schema(Schema spec, std::optional<Schema> status);

// Age, and the Ready condition's status, reason and age.
std::vector<Crd::Column> ready_columns();

}  // namespace kedge
