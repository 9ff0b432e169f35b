#include "ops/sandbox/rules.h"

namespace kedge::sandbox {

RuleBook container_rules() { return {}; }

}  // namespace kedge::sandbox
