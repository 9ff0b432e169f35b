#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace kedge {

// Something wrong at one place in a manifest.
struct Problem {
  std::string path;
  std::string message;
  bool is_warning = false;
};

class Problems {
 public:
  void error(std::string path, std::string message) { all_.push_back({std::move(path), std::move(message), false}); }
  void warn(std::string path, std::string message) { all_.push_back({std::move(path), std::move(message), true}); }

  bool has_error() const { return !std::ranges::all_of(all_, &Problem::is_warning); }
  const std::vector<Problem>& all() const { return all_; }

 private:
  std::vector<Problem> all_;
};

}  // namespace kedge
