#pragma once

#include <string>
#include <vector>

#include "reconcilers/schema/kind.h"
#include "reconcilers/schema/model/schema.h"

namespace kedge {

// What the code that a kind's file names asks of a field, beyond its type. It says as a schema what that Family's
// `check` does, and ops/check-crds holds the two against each other.
struct CodeRule {
  std::string path;  // Field::path
  std::string sentence;
  Schema schema;         // with no type, so that it can stand under allOf; or else only CEL rules
  bool of_each = false;  // It is about each item of the list.
};

std::vector<CodeRule> code_rules_of(const Kind& kind, const Field& field);

}  // namespace kedge
