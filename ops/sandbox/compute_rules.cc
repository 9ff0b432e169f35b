#include "ops/sandbox/rules.h"

namespace kedge::sandbox {

RuleBook compute_rules() { return {}; }

}  // namespace kedge::sandbox
