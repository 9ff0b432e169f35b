#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "reconcilers/schema/catalog.h"

namespace kedge {

inline std::string text_of_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// A test that runs once for each built-in kind, so that a new kind is covered without a word here.
class EachKind : public testing::TestWithParam<std::string> {
 protected:
  const Kind& kind() const { return *catalog_.find(GetParam()); }

 private:
  Catalog catalog_;
};

inline auto builtin_kind_names() { return testing::ValuesIn(Catalog().names()); }

}  // namespace kedge
