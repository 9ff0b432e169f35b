#pragma once

#include <set>
#include <string>

#include "reconcilers/schema/json.h"

// The schema of a BigQuery table: a list of columns, of which a record has columns of its own in `fields`.
namespace kedge::data {

// What a schema names: "address.city" for a column, in lower case, and "address.city:description" for an attribute.
using Mentions = std::set<std::string>;
Mentions mentions_in(const json::array& columns);

// Why this is no schema, or "".
std::string fault_in_columns(const json::value& columns);

struct ColumnMerge {
  Mentions named_before;          // What is among these and no longer wanted goes. All else that is live stays.
  std::set<std::string> ignored;  // attributes that stay as they are in every column that exists
  bool reorders = false;          // Columns take the manifest's order. Otherwise new ones go last.
};

// The schema that the table should have. It equals `live` if `wanted` only spells that in another way.
json::array merged_columns(const json::array& live, const json::array& wanted, const ColumnMerge& how);

}  // namespace kedge::data
