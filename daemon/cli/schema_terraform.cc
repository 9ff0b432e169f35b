#include "daemon/cli/commands.h"
#include "daemon/cli/output.h"

namespace kedge {

int run_schema_from_terraform(const Arguments& /*arguments*/) { return fail("this build does not have that command"); }

}  // namespace kedge
