#pragma once

#include <expected>
#include <string>
#include <vector>

#include "reconcilers/schema/model/schema.h"
#include "reconcilers/schema/typed/descriptors.h"

namespace kedge {

// How often a message may stand on one path, and how many messages may. Past that a value is kept unchecked.
inline constexpr int kMessageRepeats = 3;
inline constexpr int kMessageDepth = 15;
// Both are lowered until the schema is about this small, since etcd stores no CRD above 1.5 MiB.
inline constexpr std::size_t kMessageSchemaBytes = std::size_t{1} << 20;

struct MessageSchemas {
  Schema input;
  Schema output;
  std::vector<std::string> warnings;
};

// The shape of the message's JSON. With `parts_output`, output-only fields stand in `output`, at the same paths.
std::expected<MessageSchemas, std::string> schemas_of(const Descriptors& set, const protobuf::Descriptor& message,
                                                      bool parts_output);

}  // namespace kedge
