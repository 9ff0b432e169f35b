#include "ops/sandbox/rules.h"

namespace kedge::sandbox {

RuleBook sql_rules() { return {}; }

}  // namespace kedge::sandbox
