// Fingerprints, versions and etags.
#pragma once

#include "ops/sandbox/kind.h"

namespace kedge::sandbox {

// Checks each token that the method carries. An update's body has been opened; any other is as it came.
Verdict check_carried(const Subject& subject, const pb::Method& method, const json::object& body);

// Renews each token whose fields differ between the subject and `after`, unless a rule has renewed it.
void renew_tokens(const Subject& subject, json::object& after);

}  // namespace kedge::sandbox
