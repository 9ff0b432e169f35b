#include "daemon/cli/commands.h"
#include "daemon/cli/output.h"

namespace kedge {

int run_schema_diff(const Arguments& /*arguments*/) { return fail("this build does not have that command"); }
int run_schema_check(const Arguments& /*arguments*/) { return fail("this build does not have that command"); }

}  // namespace kedge
