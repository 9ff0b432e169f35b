#include "ops/sandbox/rules.h"

namespace kedge::sandbox {

RuleBook data_rules() { return {}; }

}  // namespace kedge::sandbox
