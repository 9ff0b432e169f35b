#include "daemon/shell/checkout.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "daemon/shell/config.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

// As git has it.
constexpr int kSymbolicRefDepth = 5;

// Empty if there is no such file.
std::string text_in(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) ? trim(read_file(file).value_or("")) : "";
}

// In a linked work tree or a submodule, .git is a file that names it.
fs::path git_folder_of(const fs::path& folder) {
  std::error_code error;
  for (auto at = fs::canonical(folder, error); !error; at = at.parent_path()) {
    std::error_code is_missing;
    if (fs::is_directory(at / ".git", is_missing)) return at / ".git";
    if (std::string named; RE2::FullMatch(text_in(at / ".git"), "gitdir: (.+)", &named)) return at / named;
    if (!at.has_relative_path()) break;
  }
  return {};
}

std::string value_of_ref(const fs::path& shared, const std::string& name) {
  if (auto loose = text_in(shared / name); !loose.empty()) return loose;
  const auto packed = text_in(shared / "packed-refs") + "\n";
  const auto end = packed.find(fmt::format(" {}\n", name));
  if (end == std::string::npos) return {};
  const auto start = packed.rfind('\n', end) + 1;
  return packed.substr(start, end - start);
}

std::string revision_in(const fs::path& git) {
  const auto shared = git / text_in(git / "commondir");
  auto value = text_in(git / "HEAD");
  std::string name;
  for (int depth = 0; depth < kSymbolicRefDepth && RE2::FullMatch(value, R"(ref: (refs/\S+))", &name); ++depth)
    value = name.contains("..") ? "" : value_of_ref(shared, name);
  return RE2::FullMatch(value, "[0-9a-f]{40}|[0-9a-f]{64}") ? value : "";
}

}  // namespace

Checkout checkout_of(const fs::path& folder) {
  const auto git = git_folder_of(folder);
  if (git.empty()) return {};
  Checkout checkout{.revision = revision_in(git)};
  for (const auto& [name, meaning] :
       {std::pair("index.lock", "git is at work, or was killed and left this file"),
        std::pair("MERGE_HEAD", "a merge is unfinished"), std::pair("rebase-merge", "a rebase is unfinished"),
        std::pair("rebase-apply", "a rebase is unfinished")}) {
    if (std::error_code error; fs::exists(git / name, error))
      checkout.busy = fmt::format("{}: {}", (git / name).string(), meaning);
  }
  return checkout;
}

}  // namespace kedge
