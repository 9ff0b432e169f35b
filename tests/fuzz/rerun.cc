// In place of libFuzzer: gives a target each file of a folder, once.
#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "tests/fuzz/target.h"

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): to throw is to fail
  kedge::require(count == 2 && !std::filesystem::is_empty(words[1]), "it is given one folder with files");
  for (const auto& entry : std::filesystem::directory_iterator(words[1])) {
    fmt::print(stderr, "{}\n", entry.path().string());
    std::ifstream file(entry.path(), std::ios::binary);
    kedge::fuzz(std::string(std::istreambuf_iterator<char>(file), {}));
  }
}
