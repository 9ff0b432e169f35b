#include "daemon/shell/checkout.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "daemon/shell/read_file.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

// As git has it.
constexpr int kSymbolicRefDepth = 5;

// Empty if there is no such file.
std::string text_of_file(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) ? trim(read_file(file).value_or("")) : "";
}

// Empty unless `top` is the top of a work tree. In a linked work tree or a submodule, .git is a file that names it.
fs::path git_folder_of(const fs::path& top) {
  if (std::error_code error; fs::is_directory(top / ".git", error)) return top / ".git";
  std::string named;
  return RE2::FullMatch(text_of_file(top / ".git"), "gitdir: (.+)", &named) ? top / named : fs::path();
}

std::string value_of_ref(const fs::path& shared, const std::string& name) {
  if (auto loose = text_of_file(shared / name); !loose.empty()) return loose;
  const auto packed = text_of_file(shared / "packed-refs") + "\n";
  const auto end = packed.find(fmt::format(" {}\n", name));
  if (end == std::string::npos) return {};
  const auto start = packed.rfind('\n', end) + 1;
  return packed.substr(start, end - start);
}

std::string revision_in(const fs::path& git) {
  const auto shared = git / text_of_file(git / "commondir");
  auto value = text_of_file(git / "HEAD");
  std::string name;
  for (int depth = 0; depth < kSymbolicRefDepth && RE2::FullMatch(value, R"(ref: (refs/\S+))", &name); ++depth)
    value = name.contains("..") ? "" : value_of_ref(shared, name);
  return RE2::FullMatch(value, "[0-9a-f]{40}|[0-9a-f]{64}") ? value : "";
}

std::string unfinished_in(const fs::path& git) {
  for (const auto& [name, meaning] :
       {std::pair("MERGE_HEAD", "a merge is unfinished"), std::pair("rebase-merge", "a rebase is unfinished"),
        std::pair("rebase-apply", "a rebase is unfinished"),
        std::pair("CHERRY_PICK_HEAD", "a cherry-pick is unfinished"),
        std::pair("REVERT_HEAD", "a revert is unfinished"),
        std::pair("index.lock", "git is at work, or was killed and left this file")}) {
    if (std::error_code error; fs::exists(git / name, error))
      return fmt::format("{}: {}", printable((git / name).string()), meaning);
  }
  return {};
}

// Git puts .git there some time before the files.
bool has_no_work_files(const fs::path& folder) {
  std::error_code error;
  fs::directory_iterator entry(folder, error);
  if (!error && entry != fs::directory_iterator() && entry->path().filename() == ".git") entry.increment(error);
  return !error && entry == fs::directory_iterator();
}

// A new clone or work tree has an empty folder in place of each submodule, which would read as manifests that have
// left.
std::string unfinished_submodule(const fs::path& top, const fs::path& folder) {
  static const RE2 kPath(R"re((?m)^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]*[^"\s]))re");
  const auto is_hidden_or_above = [](const fs::path& part) { return part.native().starts_with('.'); };
  const auto modules = text_of_file(top / ".gitmodules");
  re2::StringPiece rest(modules);
  for (std::string name; RE2::FindAndConsume(&rest, kPath, &name);) {
    const auto place = top / name;
    if (const auto below = place.lexically_relative(folder);
        std::any_of(below.begin(), below.end(), is_hidden_or_above))
      continue;
    if (has_no_work_files(place))
      return printable(place.string()) + ": is a submodule that is not checked out; run `git submodule update --init`";
    const auto git = git_folder_of(place);
    if (auto sign = git.empty() ? "" : unfinished_in(git); !sign.empty()) return sign;
  }
  return {};
}

}  // namespace

Checkout checkout_of(const fs::path& folder) {
  std::error_code error;
  const auto real = fs::canonical(folder, error);
  if (error) return {};
  auto top = real;
  while (git_folder_of(top).empty() && top.has_relative_path()) top = top.parent_path();
  const auto git = git_folder_of(top);
  if (git.empty()) return {};
  Checkout checkout{.revision = revision_in(git), .busy = unfinished_in(git)};
  if (checkout.busy.empty()) checkout.busy = unfinished_submodule(top, real);
  return checkout;
}

}  // namespace kedge
