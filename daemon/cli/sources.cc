#include "daemon/cli/sources.h"

#include <fmt/format.h>

#include "daemon/cli/output.h"
#include "reconcilers/schema/limits.h"

namespace kedge {

std::expected<Sources, std::string> Sources::read(const std::vector<std::string>& paths) {
  auto documents = read_documents(paths);
  if (!documents) return std::unexpected(documents.error());
  Sources sources;
  sources.documents_ = std::move(*documents);
  return sources;
}

std::optional<std::vector<Manifest>> Sources::validated(const Catalog& catalog, const std::string& space) const {
  auto [manifests, results] = check_documents(documents_, catalog, space);
  print_problems(results);
  if (manifests.size() != documents_.size()) return std::nullopt;
  return std::move(manifests);
}

void Sources::print_problems(const json::array& results) const {
  const auto [errors, warnings] = locate_problems(documents_, results);
  for (const auto* lines : {&warnings, &errors}) {
    for (std::size_t i = 0; i < std::min(lines->size(), limits::kProblemsShown); ++i) print_progress((*lines)[i]);
    if (lines->size() > limits::kProblemsShown)
      print_progress(fmt::format("... and {} more", lines->size() - limits::kProblemsShown));
  }
}

}  // namespace kedge
