#pragma once

#include <string>

#include "proto/event.pb.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/kind.h"

namespace kedge {

// A digest of those fields of the resource that the intent sets out to change. Once it differs, a read has
// shown the write.
std::string witness_of(const Kind& kind, const pb::Intent& intent, const json::object& resource);

}  // namespace kedge
