#pragma once

#include <cstddef>
#include <set>
#include <string_view>
#include <vector>

#include "reconcilers/schema/catalog.h"
#include "reconcilers/schema/json.h"

namespace kedge {

// The documents of a cluster's dump that are not to be applied, each as {index, kind, namespace, name, reason}. Those
// that were being deleted always are. With `unsupported`, so are those that need a kind which kedge lacks, those that
// a cluster took and kedge cannot, and those that need one that is left out. A document that is wrong in any other way
// stays in, to be refused.
json::array left_out_of(const std::vector<const json::value*>& documents, std::string_view default_namespace,
                        const Catalog& catalog, bool unsupported);

std::set<std::size_t> indices_in(const json::array& left_out);

}  // namespace kedge
