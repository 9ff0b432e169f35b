#include "ops/sandbox/rules.h"

namespace kedge::sandbox {

RuleBook storage_rules() { return {}; }

}  // namespace kedge::sandbox
