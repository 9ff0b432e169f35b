#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/json.h"

namespace kedge {

// A Kubernetes label selector: "a=b,c!=d,e in (f,g),h,!i".
class Selector {
 public:
  static std::expected<Selector, std::string> parse(std::string_view text);
  bool matches(const json::object& labels) const;

 private:
  struct Term {
    std::string key;
    std::vector<std::string> values;  // empty: any
    bool negated = false;
  };
  std::vector<Term> terms_;
};

}  // namespace kedge
