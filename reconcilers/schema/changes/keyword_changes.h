#pragma once

#include <string>
#include <vector>

#include "reconcilers/schema/model/schema.h"

namespace kedge {

struct KeywordChange {
  bool is_breaking = false;
  std::string message;
};

// What two schemas of one type say differently of a value itself, leaving aside its fields, items and junctors.
std::vector<KeywordChange> keyword_changes(const Schema& before, const Schema& after);

// The same for allOf, anyOf, oneOf and not. With `kept_unknown`, an old object could have any field.
std::vector<KeywordChange> junctor_changes(const Schema& before, const Schema& after, bool kept_unknown);

// `not: {}`, which is how a CRD lists a field only to refuse it.
bool admits_nothing(const Schema& schema);

}  // namespace kedge
