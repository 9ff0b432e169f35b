#pragma once

#include <string>
#include <string_view>

#include "reconcilers/schema/path.h"

namespace kedge {

// Where a walk over a value stands. Most values are fine, so the path is spelt out only on demand.
struct ValuePlace {
  ValuePlace field(std::string_view name) const { return {this, name}; }
  ValuePlace item(std::size_t number) const { return {this, {}, number}; }

  std::string text() const {
    if (outer == nullptr) return {};
    return index == std::string::npos ? child_path(outer->text(), key) : index_path(outer->text(), index);
  }

  const ValuePlace* outer = nullptr;
  std::string_view key;
  std::size_t index = std::string::npos;
};

}  // namespace kedge
