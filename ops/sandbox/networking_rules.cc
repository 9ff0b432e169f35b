#include "ops/sandbox/rules.h"

namespace kedge::sandbox {

RuleBook networking_rules() { return {}; }

}  // namespace kedge::sandbox
