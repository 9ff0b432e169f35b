// Which folder may include which, and what stands at the top of the project.
#include <gmock/gmock.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

namespace kedge {
namespace {

namespace fs = std::filesystem;

struct Rule {
  std::string folder;
  std::vector<std::string> folders;
};

// A folder, and those that it may include. The first that holds a file decides.
const std::vector<Rule> kUses = {
    {"proto/", {"proto/"}},
    {"store/", {"store/", "proto/"}},
    {"reconcilers/", {"reconcilers/", "proto/"}},
    {"daemon/", {"daemon/", "reconcilers/", "store/", "proto/"}},
    // The sandbox judges the reconciler, so it must not share its mistakes.
    {"ops/sandbox/", {"ops/sandbox/", "proto/", "daemon/net/", "reconcilers/catalog/"}},
    {"ops/", {"ops/", "daemon/", "reconcilers/", "store/", "proto/"}},
    {"tests/", {"tests/", "ops/", "daemon/", "reconcilers/", "store/", "proto/"}},
};

// A library's headers, and the folders that alone may include them.
const std::vector<Rule> kConfined = {
    {"rocksdb/", {"store/", "tests/store/"}},
    {"boost/beast", {"daemon/net/", "tests/daemon/net/"}},
};

const std::set<std::string> kTopLevel = {"CMakeLists.txt", "README.md",   "daemon", "docs", "ops",
                                         "proto",          "reconcilers", "store",  "tests"};

bool within(const std::string& path, const std::vector<std::string>& folders) {
  return std::ranges::any_of(folders, [&](const auto& folder) { return path.starts_with(folder); });
}

bool may_include(const std::string& file, const std::string& header, bool quoted) {
  if (header.contains("..")) return false;
  for (const auto& rule : kConfined) {
    if (header.starts_with(rule.folder)) return within(file, rule.folders);
  }
  if (!quoted && !kTopLevel.contains(header.substr(0, header.find('/')))) return true;
  const auto rule = std::ranges::find_if(kUses, [&](const auto& each) { return file.starts_with(each.folder); });
  return rule != kUses.end() && within(header, rule->folders);
}

void check_includes(const fs::path& root, const fs::path& path, std::vector<std::string>& breaches) {
  static const RE2 kInclude(R"(^\s*#\s*include\s*(["<])([^">]+))");
  const auto file = path.lexically_relative(root).string();
  std::ifstream lines(path);
  for (std::string line, opener, header; std::getline(lines, line);) {
    if (RE2::PartialMatch(line, kInclude, &opener, &header) && !may_include(file, header, opener == "\"")) {
      breaches.push_back(std::string(file).append(" may not include ").append(header));
    }
  }
}

std::vector<std::string> breaches_in(const fs::path& root) {
  std::vector<std::string> breaches;
  for (const auto& top : fs::directory_iterator(root)) {
    const auto name = top.path().filename().string();
    if (name.starts_with('.') || (name.starts_with("build") && top.is_directory())) continue;
    if (!kTopLevel.contains(name)) {
      breaches.push_back(name + " does not belong at the top");
    } else if (top.is_directory()) {
      for (const auto& entry : fs::recursive_directory_iterator(top)) {
        const auto extension = entry.path().extension();
        if (extension == ".h" || extension == ".cc") check_includes(root, entry.path(), breaches);
      }
    }
  }
  return breaches;
}

TEST(Layout, IsKept) { EXPECT_THAT(breaches_in(KEDGE_SOURCE_DIR), testing::IsEmpty()); }

TEST(Layout, BreachesAreFound) {
  const auto root = fs::path(testing::TempDir()) / ("kedge-layout-" + std::to_string(getpid()));
  const auto plant = [&](const std::string& file, const std::string& text) {
    fs::create_directories((root / file).parent_path());
    std::ofstream(root / file) << "#include <vector>\n" << text << "\n";
  };
  plant("store/fine.cc", "#include <rocksdb/db.h>\n#include \"proto/event.pb.h\"");
  plant("daemon/net/fine.cc", "#include <boost/beast.hpp>");
  plant("ops/sandbox/fine.cc", "#include \"reconcilers/catalog/builtin_kinds.h\"\n#include \"daemon/net/http.h\"");
  plant("build/any.cc", "#include <rocksdb/db.h>");
  plant(".clang-format", "");

  plant("daemon/engine/a.cc", "#include <rocksdb/db.h>");
  plant("daemon/api/b.h", "  #  include <boost/beast/http.hpp>");
  plant("daemon/c.cc", "#include \"ops/sandbox/cloud.h\"");
  plant("reconcilers/core/d.cc", "#include \"store/journal.h\"");
  plant("store/e.cc", "#include <reconcilers/core/fold.h>");
  plant("store/f.cc", "#include \"store/../daemon/net/http.h\"");
  plant("ops/sandbox/g.cc", "#include \"reconcilers/schema/kind.h\"");
  plant("notes.txt", "");
  EXPECT_THAT(
      breaches_in(root),
      testing::UnorderedElementsAre(
          "daemon/engine/a.cc may not include rocksdb/db.h", "daemon/api/b.h may not include boost/beast/http.hpp",
          "daemon/c.cc may not include ops/sandbox/cloud.h", "reconcilers/core/d.cc may not include store/journal.h",
          "store/e.cc may not include reconcilers/core/fold.h", "store/f.cc may not include store/../daemon/net/http.h",
          "ops/sandbox/g.cc may not include reconcilers/schema/kind.h", "notes.txt does not belong at the top"));
  fs::remove_all(root);
}

}  // namespace
}  // namespace kedge
