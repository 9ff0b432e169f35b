#pragma once

#include <gtest/gtest.h>
#include <re2/re2.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

#include "reconcilers/schema/catalog.h"

namespace kedge {

inline std::string text_of_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

inline std::filesystem::path reference_folder() { return KEDGE_SOURCE_DIR "/../shared/reference"; }

// With values in place of such as ${PROJECT_ID?}.
inline std::string text_of_sample(const std::filesystem::path& path) {
  auto text = text_of_file(path);
  RE2::GlobalReplace(&text, R"(\$\{(\w*NUMBER\w*|\w*ORG_ID|\w*FOLDER_ID)\??\})", "123456789012");
  RE2::GlobalReplace(&text, R"(\$\{\w*BILLING\w*\??\})", "012345-6789AB-CDEF01");
  RE2::GlobalReplace(&text, R"(\$\{\w+\??\})", "demo");
  return text;
}

// The samples that sample-exceptions.txt lists as "invalid" or as "unready".
inline std::set<std::string> sample_exceptions(std::string_view sort) {
  std::set<std::string> names;
  std::ifstream file(KEDGE_SOURCE_DIR "/tests/reconcilers/catalog/sample-exceptions.txt");
  for (std::string name, its_sort, why; file >> name >> its_sort && std::getline(file, why);) {
    if (its_sort == sort) names.insert(name);
  }
  return names;
}

using Faults = std::set<std::string>;

// All in one message and none cut off, so that they can be mended in one go.
inline testing::AssertionResult is_faultless(const Faults& faults) {
  if (faults.empty()) return testing::AssertionSuccess();
  auto failure = testing::AssertionFailure();
  for (const auto& fault : faults) failure << "\n  " << fault;
  return failure << "\n";
}

// A test that runs once for each built-in kind, so that a new kind is covered without a word here.
class EachKind : public testing::TestWithParam<std::string> {
 protected:
  const Kind& kind() const { return *catalog_.find(GetParam()); }

 private:
  Catalog catalog_;
};

// Those of Google Cloud.
inline auto builtin_kind_names() {
  auto names = Catalog().names();
  std::erase_if(names, [](const std::string& name) { return name.starts_with("Postgres"); });
  return testing::ValuesIn(names);
}

}  // namespace kedge
