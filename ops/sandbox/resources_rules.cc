#include "ops/sandbox/rules.h"

namespace kedge::sandbox {

RuleBook resources_rules() { return {}; }

}  // namespace kedge::sandbox
