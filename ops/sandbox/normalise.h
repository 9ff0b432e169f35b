// Giving a resource the form in which the server keeps it, and the form in which it shows it.
#pragma once

#include "ops/sandbox/decode.h"

namespace kedge::sandbox {

// Drops nulls and zeros and adds defaults. It reports the first required field that is missing or one_of that has two
// members, but goes on to the end. A write-only field is only required of a new resource.
Verdict normalise(const Fields& fields, json::object& resource, bool is_new);

// Makes up a value for each single `server_picks` field that has none.
void pick_values(const Fields& fields, json::object& resource);

void hide_write_only(const Fields& fields, json::object& resource);

}  // namespace kedge::sandbox
