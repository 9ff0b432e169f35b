#pragma once

#include <expected>
#include <string>
#include <vector>

#include "reconcilers/schema/model/crd.h"
#include "reconcilers/schema/typed/descriptors.h"

namespace kedge {

inline constexpr const char* kResourceOption = "kedge.crd.resource";

struct MessageCrd {
  Crd crd;
  std::vector<std::string> warnings;  // where a type was cut
};

// A message with a `spec` is the whole object. Any other is the spec, and its output-only fields are the status.
// The error reads "file:line: definition: what is wrong".
std::expected<MessageCrd, std::string> crd_of_message(const Descriptors& set, const protobuf::Descriptor& message);

}  // namespace kedge
