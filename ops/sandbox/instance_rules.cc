#include "ops/sandbox/rules.h"

namespace kedge::sandbox {

RuleBook instance_rules() { return {}; }

}  // namespace kedge::sandbox
