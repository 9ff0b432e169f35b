#pragma once

#include <re2/re2.h>

#include <map>
#include <string>

namespace kedge {

// Compiles each pattern once. Kubernetes' patterns have RE2's syntax.
class Patterns {
 public:
  const RE2& operator[](const std::string& pattern) {
    return compiled_.try_emplace(pattern, pattern, RE2::Quiet).first->second;
  }

 private:
  std::map<std::string, RE2> compiled_;
};

}  // namespace kedge
