// One resource in two versions of its API, of which the second has more fields: see ApiField.base_path.
#pragma once

#include <string_view>

#include "ops/sandbox/call.h"

namespace kedge::sandbox {

// That of the version which the path asks for. It is the kind's own unless the path starts with its other one.
std::string_view base_path_in(const Kind& kind, std::string_view path);

// Refuses a field that the call's version lacks, and gives the body's links the version in which they are stored.
Verdict read_version(Call& call);

// Leaves out the fields that the call's version lacks, and gives the answer's links that version.
void show_version(const Call& call, json::object& answer);

}  // namespace kedge::sandbox
