#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "reconcilers/schema/json.h"

namespace kedge {

// A Kubernetes label selector: "a=b,c!=d,e in (f,g),h,!i,j>1".
class Selector {
 public:
  static std::expected<Selector, std::string> parse(std::string_view text);
  bool matches(const json::object& labels) const;

 private:
  struct Term {
    std::string key;
    std::vector<std::string> values;  // empty: any
    bool negated = false;
    char order = 0;  // '<' or '>', where it compares numbers
  };
  std::vector<Term> terms_;
};

// A Kubernetes field selector: "metadata.name=a,type!=b".
class FieldSelector {
 public:
  static std::expected<FieldSelector, std::string> parse(std::string_view text, const std::vector<std::string>& known);
  bool matches(const json::object& object) const;
  // The value that the field must have, or "".
  std::string required(std::string_view field) const;

 private:
  struct Term {
    std::string field;
    std::string value;
    bool negated = false;
  };
  std::vector<Term> terms_;
};

}  // namespace kedge
