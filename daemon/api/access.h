#pragma once

#include <optional>
#include <string>

#include "daemon/api/exchange.h"

// What a limited credential may ask, and what it is told. docs/access.md describes it.
namespace kedge {

// The 403 for a request that the rights do not cover. What this file does not know, only full rights cover.
std::optional<HttpResponse> denial(const World& world, const Rights& rights, const ApiRequest& request);

// Takes out of the responses to a request what the rights do not cover.
Reply narrowing(Backend& backend, const Rights& rights, const ApiRequest& request, Reply reply);

// `verb` is Kubernetes's, and `name` may be empty.
bool may(const Catalog& catalog, const Rights& rights, std::string_view verb, const std::string& plural,
         const std::string& space, const std::string& name);

bool is_discovery(const std::vector<std::string>& path);

}  // namespace kedge
