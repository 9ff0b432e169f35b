#pragma once

#include "daemon/api/exchange.h"

namespace kedge {

// /kedge/v1/...: what Kubernetes has no route for.
void own_route(Backend& backend, const ApiRequest& request, const Reply& reply);

// The body of /kedge/v1/kinds.
json::object kinds_view(const Catalog& catalog);

// The kind that a person means by the word. The error suggests one.
std::expected<std::string, std::string> kind_named(const Catalog& catalog, std::string_view word);

// `space` may be empty, for the default one.
std::expected<Key, std::string> key_from(const Catalog& catalog, std::string_view kind_word, std::string space,
                                         std::string name);

// The `objects` of a request's body.
std::expected<std::vector<Key>, std::string> keys_in(const Catalog& catalog, const json::object& body);

// As in the `results` of an apply.
json::array problems_view(const Problems& problems);

}  // namespace kedge
