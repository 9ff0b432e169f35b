#include "daemon/cli/sources.h"

#include <fmt/format.h>

#include "daemon/cli/output.h"
#include "reconcilers/core/left_out.h"
#include "reconcilers/schema/limits.h"

namespace kedge {

std::expected<Sources, std::string> Sources::read(const std::vector<std::string>& paths, bool skip_unsupported) {
  auto documents = read_documents(paths);
  if (!documents) return std::unexpected(documents.error());
  Sources sources;
  sources.documents_ = std::move(*documents);
  sources.skips_unsupported_ = skip_unsupported;
  return sources;
}

std::optional<std::vector<Manifest>> Sources::validated(const Catalog& catalog, const std::string& space) const {
  std::vector<const json::value*> all;
  all.reserve(documents_.size());
  for (const auto& document : documents_) all.push_back(&document.value);
  const auto left_out =
      left_out_of(all, space.empty() ? kDefaultNamespace : std::string_view(space), catalog, skips_unsupported_);
  if (left_out.empty()) return checked(catalog, space);
  auto rest = *this;
  rest.leave_out(left_out);
  return rest.checked(catalog, space);
}

std::optional<std::vector<Manifest>> Sources::checked(const Catalog& catalog, const std::string& space) const {
  auto [manifests, results] = check_documents(documents_, catalog, space);
  print_problems(results);
  if (manifests.size() != documents_.size()) return std::nullopt;
  return std::move(manifests);
}

// It prints all of them, however many: they are what someone must go on keeping elsewhere.
void Sources::leave_out(const json::array& left_out) {
  if (left_out.empty()) return;
  for (const auto& entry : left_out) {
    const auto& document = documents_.at(entry.at("index").to_number<std::size_t>());
    print_progress(fmt::format("{}: {:.80} {:.253}: left out: {}", document.locate("kind"), text_in(&entry, "kind"),
                               text_in(&entry, "name"), text_in(&entry, "reason")));
  }
  print_progress(fmt::format("Left out {} of {}.", left_out.size(), count_of(documents_.size(), "object")));
  const auto skipped = indices_in(left_out);
  std::vector<Document> kept;
  for (std::size_t i = 0; i < documents_.size(); ++i) {
    if (!skipped.contains(i)) kept.push_back(std::move(documents_[i]));
  }
  documents_ = std::move(kept);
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
