#include "daemon/cli/commands.h"
#include "daemon/cli/output.h"

namespace kedge {

int run_schema_crd(const Arguments& /*arguments*/) { return fail("this build does not have that command"); }
int run_schema_json(const Arguments& /*arguments*/) { return fail("this build does not have that command"); }
int run_schema_explain(const Arguments& /*arguments*/) { return fail("this build does not have that command"); }
int run_schema_reference(const Arguments& /*arguments*/) { return fail("this build does not have that command"); }

}  // namespace kedge
