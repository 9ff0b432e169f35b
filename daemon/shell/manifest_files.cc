#include "daemon/shell/manifest_files.h"

#include <fmt/format.h>

#include <map>

#include "daemon/api/apply_routes.h"
#include "daemon/shell/read_file.h"
#include "reconcilers/core/family.h"
#include "reconcilers/schema/allowance.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

bool is_manifest_file(const fs::path& file) {
  const auto extension = lower(file.extension().string());
  return extension == ".yaml" || extension == ".yml" || extension == ".json";
}

Documents documents_in(const fs::path& file, bool is_dump, bool is_named, Allowance& allowance) {
  const auto text = read_file(file == "-" ? "/dev/stdin" : file, is_dump ? limits::kDumpBytes : limits::kFileBytes);
  if (!text) return std::unexpected(text.error());
  // A kubectl that fails prints nothing, which must not pass for a cluster with nothing wrong.
  if (is_dump && is_named && text->find_first_not_of(" \t\r\n") == std::string::npos) {
    return std::unexpected(fmt::format("{}: is empty", file == "-" ? "(stdin)" : file.string()));
  }
  const auto read = [&, before = allowance](const std::string& name) {
    allowance = before;
    return is_dump ? read_dump(*text, name) : read_manifests(*text, name, allowance);
  };
  if (file != "-") return read(file.string());
  // Standard input has no name to tell its format by. JSON is nearly YAML, but for its escapes of surrogates.
  if (auto documents = read("(stdin).json")) return documents;
  return read("(stdin)");
}

// Before any is read, so that the refusal does not wait for those that fit.
std::expected<void, std::string> check_sizes(const std::set<fs::path>& files, std::uintmax_t& total) {
  for (const auto& file : files) {
    std::error_code error;
    const auto size = fs::file_size(file, error);
    // Reading it will say what is wrong with such a file.
    if (error || size > limits::kFileBytes) continue;
    total += size;
    if (total > limits::kApplyBytes) {
      return std::unexpected(fmt::format("{}: with it the files come to more than {} MiB; give them in parts",
                                         printable(file.string()), limits::kApplyBytes >> 20));
    }
  }
  return {};
}

Documents documents_at(const std::vector<std::string>& paths, bool is_dump) {
  std::vector<Document> all;
  std::vector<std::string> faults;
  std::vector<fs::path> files;
  std::uintmax_t bytes = 0;
  for (const auto& path : paths) {
    const auto found = files_in(path);
    if (!found) return std::unexpected(found.error());
    if (const auto fits = check_sizes(*found, bytes); !fits && !is_dump) return std::unexpected(fits.error());
    files.insert(files.end(), found->begin(), found->end());
  }
  const std::set<fs::path> named(paths.begin(), paths.end());
  Allowance allowance;
  for (const auto& file : files) {
    if (auto documents = documents_in(file, is_dump, named.contains(file), allowance)) {
      std::ranges::move(*documents, std::back_inserter(all));
    } else if (faults.size() < limits::kProblemsShown) {
      faults.push_back(printable(documents.error()));  // A file's name may hold a line break.
    }
    if (allowance.is_spent()) break;
  }
  if (!faults.empty()) return std::unexpected(fmt::to_string(fmt::join(faults, "\n")));
  return all;
}

}  // namespace

std::expected<std::set<fs::path>, std::string> files_in(const std::string& path) {
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return std::set<fs::path>{path};
  const auto fault = [&](const fs::path& at, std::string_view what = "") {
    return std::unexpected(fmt::format("{}: {}{}", printable(at.string()), what, error.message()));
  };
  std::set<fs::path> files;
  std::set<fs::path> seen;
  // By name, so that a folder with two names has the same one each time.
  for (std::set<fs::path> open = {path}; !open.empty();) {
    const auto folder = open.extract(open.begin()).value();
    const auto real = fs::canonical(folder, error);
    if (error) return fault(folder);
    if (!seen.insert(real).second) continue;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
      if (entry->path().filename().string().starts_with('.')) continue;
      const bool is_folder = entry->is_directory(error);
      // Whatever its name, it may stand for a folder of manifests.
      if (std::error_code ignored; error)
        return fault(entry->path(), entry->is_symlink(ignored) ? "is a link that cannot be followed: " : "");
      if (is_folder) {
        open.insert(entry->path());
      } else if (is_manifest_file(entry->path())) {
        files.insert(entry->path());
      }
    }
    if (error) return fault(folder);
  }
  return files;
}

Documents read_dumps(const std::vector<std::string>& paths) { return documents_at(paths, true); }

Documents read_documents(const std::vector<std::string>& paths) { return documents_at(paths, false); }

CheckedDocuments check_documents(const std::vector<Document>& documents, const Catalog& catalog,
                                 const std::string& space) {
  std::vector<Manifest> manifests;
  std::map<std::string, const Document*> first;
  json::array results;
  std::size_t found = 0;
  for (const auto& document : documents) {
    Problems problems;
    auto manifest = check_manifest(document.value, space.empty() ? kDefaultNamespace : space, catalog, problems);
    if (manifest && !first.emplace(manifest->key.text(), &document).second) {
      problems.error("metadata.name",
                     "it is given twice; see also " + first[manifest->key.text()]->locate("metadata.name"));
    } else if (manifest) {
      manifests.push_back(std::move(*manifest));
    }
    results.emplace_back(json::object()).get_object()["problems"] = problems_view(problems);
    if (problems.has_error()) found += problems.all().size();
    if (found > limits::kProblemsSought) break;
  }
  return {std::move(manifests), std::move(results)};
}

ProblemLines locate_problems(const std::vector<Document>& documents, const json::array& results) {
  ProblemLines lines;
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (const auto& problem : array_of(member(&results[i], "problems"))) {
      const auto path = text_in(&problem, "path");
      const bool is_warning = is_true(member(&problem, "warning"));
      const auto& result = object_of(&results[i]);
      auto place = Key{text_at(result, "kind"), text_at(result, "namespace"), text_at(result, "name")}.title();
      if (i < documents.size()) {
        const auto& object = object_of(&documents[i].value);
        const auto title =
            trim(text_at(object, "kind").substr(0, 80) + " " + text_at(object, "metadata.name").substr(0, 253));
        place = documents[i].locate(path) + (title.empty() ? "" : ": " + title);
      }
      (is_warning ? lines.warnings : lines.errors)
          .push_back(fmt::format("{}: {}{}{}", place, is_warning ? "warning: " : "", path.empty() ? "" : path + ": ",
                                 text_in(&problem, "message")));
    }
  }
  return lines;
}

std::string first_problems(std::vector<std::string> lines) {
  if (const auto count = lines.size(); count > limits::kProblemsShown) {
    lines.resize(limits::kProblemsShown);
    lines.push_back(fmt::format("... and {} more", count - limits::kProblemsShown));
  }
  for (auto& line : lines) line = printable(line);
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace kedge
