#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/json.h"
#include "reconcilers/schema/key.h"

// The kinds and objects that a request names.
namespace kedge {

// The kind that a person means by the word. The error suggests one.
std::expected<std::string, std::string> kind_named(const Catalog& catalog, std::string_view word);

// `space` may be empty, for the default one.
std::expected<Key, std::string> key_from(const Catalog& catalog, std::string_view kind_word, std::string space,
                                         std::string name);

// The `objects` of a request's body.
std::expected<std::vector<Key>, std::string> keys_in(const Catalog& catalog, const json::object& body);

}  // namespace kedge
