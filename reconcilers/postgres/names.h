#pragma once

#include <set>
#include <string>
#include <string_view>

#include "reconcilers/schema/json.h"

namespace kedge::postgres {

using Names = std::set<std::string, std::less<>>;

Names names_in(const json::value* list);

// Why PostgreSQL could not hold the name as it is, or "". It completes a sentence that begins with the name.
std::string why_no_name(std::string_view name);
// Whether it is one that PostgreSQL keeps for itself.
bool is_reserved(std::string_view name);

// Both are right whatever the server's settings, in a session whose encoding is UTF-8.
std::string identifier(std::string_view name);
std::string literal(std::string_view text);

}  // namespace kedge::postgres
