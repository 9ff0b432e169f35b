#include "ops/sandbox/rules.h"

namespace kedge::sandbox {

RuleBook bigtable_rules() { return {}; }

}  // namespace kedge::sandbox
