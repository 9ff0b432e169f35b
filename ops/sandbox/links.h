// Fields that name another resource, whose spelling depends on the resource that has them.
#pragma once

#include "ops/sandbox/fields.h"
#include "ops/sandbox/rules.h"

namespace kedge::sandbox {

// `decode`, and then the same for links.
Verdict decode_body(const Subject& subject, const Fields& fields, json::object& body, Nulls nulls);

}  // namespace kedge::sandbox
