#pragma once

#include "proto/event.pb.h"

namespace kedge {

// What `replay --verify` takes for this program's own decisions.
pb::Started this_version();

}  // namespace kedge
