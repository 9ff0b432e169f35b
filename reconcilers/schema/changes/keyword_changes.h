#pragma once

#include <string>
#include <vector>

#include "reconcilers/schema/model/schema.h"

namespace kedge {

struct KeywordChange {
  bool is_breaking = false;
  std::string message;
};

// What two schemas of one type say differently of a value itself, leaving aside its fields and items.
std::vector<KeywordChange> keyword_changes(const Schema& before, const Schema& after);

}  // namespace kedge
