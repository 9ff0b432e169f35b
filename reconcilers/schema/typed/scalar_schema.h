#pragma once

#include <optional>

#include "reconcilers/schema/model/schema.h"
#include "reconcilers/schema/typed/descriptors.h"

// The types whose JSON is not an object of their fields.
namespace kedge {

// Of one value of a field that holds no message.
Schema scalar_schema(const protobuf::FieldDescriptor& field);

// What proto2's `[default = ...]` says.
std::optional<json::value> declared_default(const protobuf::FieldDescriptor& field);

// Of Timestamp, Struct, the wrappers and the like, and of Kubernetes' own such types.
std::optional<Schema> well_known_schema(const protobuf::Descriptor& message);

}  // namespace kedge
