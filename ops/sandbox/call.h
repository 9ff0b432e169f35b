// From an HTTP request to a call on one kind.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "ops/sandbox/kind.h"

namespace kedge::sandbox {

using Kinds = std::map<std::string, Kind, std::less<>>;  // by type

struct Call {
  const Kind* kind = nullptr;  // Null if no route matches.
  const Route* route = nullptr;
  Verdict verdict;        // The first flaw in its form. What follows is then filled in only as far as it could be.
  Parameters parameters;  // of the name, decoded
  std::string name;       // Empty for a listing, and for a create until it has an id.
  Parameters query;
  json::object body;  // out of its envelope and without `name`, but not yet decoded
  std::string mask;
};

bool serves_host(const Kinds& kinds, std::string_view host);

// Looks among the kinds of `url.host`, or among all if that is empty.
Call parse_call(const Kinds& kinds, const HttpRequest& request, const Url& url);

}  // namespace kedge::sandbox
