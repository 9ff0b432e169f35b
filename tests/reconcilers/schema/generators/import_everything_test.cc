#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/reconcilers/schema/generators/import_fixture.h"

namespace kedge::importing {
namespace {

// Counts the resources that are refused by the last words of their errors.
void import_all_of(const std::filesystem::path& file, std::map<std::string, int>& counts) {
  std::stringstream text;
  text << std::ifstream(file).rdbuf();
  auto documents = read_json(text.str(), file.filename());
  const auto discovery = documents ? Discovery::read(std::move(documents->at(0))) : std::unexpected(documents.error());
  if (!discovery) return fmt::print("{}\n", discovery.error());
  ++counts["(documents)"];
  for (const auto& resource : discovery->resources()) {
    const auto made = import_kind(*discovery, {.resource = resource.path});
    ++counts[made ? "(imported)" : made.error().substr(made.error().rfind(": ") + 2)];
    if (!made) continue;
    const auto kind = parse_kind_file(made->text());
    EXPECT_TRUE(kind && Kind::compile(*kind)) << file << " " << resource.path;
  }
}

// It takes minutes, so it runs only with --gtest_also_run_disabled_tests.
TEST(ImportEverything, DISABLED_WhateverIsWrittenLoads) {
  const char* folder = std::getenv("KEDGE_DISCOVERY_DIR");
  if (!folder) GTEST_SKIP() << "KEDGE_DISCOVERY_DIR is not set";
  std::map<std::string, int> counts;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) import_all_of(entry.path(), counts);
  for (const auto& [outcome, count] : counts) fmt::print("{:6} {}\n", count, outcome);
  EXPECT_GT(counts["(imported)"], 0);
}

}  // namespace
}  // namespace kedge::importing
