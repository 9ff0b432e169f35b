#include <fmt/format.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/crd_files.h"
#include "daemon/cli/output.h"
#include "daemon/cli/sources.h"
#include "daemon/engine/stored.h"
#include "reconcilers/core/object.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/changes/survey.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// The manifests that a daemon holds, with no secret in them.
Documents stored_manifests(const std::string& data_dir) {
  const auto journal = Journal::open_read_only(data_dir);
  if (!journal) return std::unexpected(journal.error());
  const StoredTables tables(**journal);
  const State state(&tables);
  const auto started = state.started();
  Catalog catalog;
  for (const auto& kind : started.user_kinds()) {
    if (const auto added = catalog.add(kind); !added) {
      return std::unexpected(fmt::format("{}: the kind {}: {}", data_dir, kind.kind(), added.error()));
    }
  }
  std::vector<Document> documents;
  state.objects("", [&](const pb::ObjectState& stored) {
    if (stored.manifest().empty()) return;
    const auto object = load_object({state, catalog, started.settings()}, stored);
    documents.push_back({without_secrets(object.manifest, object.kind)});
  });
  return documents;
}

json::object survey_view(const Survey& survey) {
  const auto key_view = [](const Key& key) {
    return json::object{{"kind", key.kind}, {"namespace", key.space}, {"name", key.name}};
  };
  const auto with_finding = [](json::object view, const Survey::Finding& finding) {
    view.insert({{"path", finding.path}, {"message", finding.message}});
    if (!finding.source.empty()) view["source"] = finding.source;
    return view;
  };
  json::array refused;
  for (const auto& refusal : survey.refusals()) {
    auto& problems = refused.emplace_back(key_view(refusal.key)).get_object()["problems"].emplace_array();
    for (const auto& finding : refusal.findings) problems.push_back(with_finding({}, finding));
  }
  json::array unchecked;
  for (const auto& [what, gap] : survey.gaps()) {
    unchecked.emplace_back(with_finding(key_view(gap.key), gap.finding)).get_object()["objects"] = gap.objects;
  }
  return {{"checked", survey.checked()},
          {"otherKinds", survey.of_other_kinds()},
          {"refused", std::move(refused)},
          {"unchecked", std::move(unchecked)}};
}

std::string finding_line(const Key& key, const Survey::Finding& finding) {
  std::vector<std::string> parts = {finding.source, trim(key.title()), finding.path, finding.message};
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, ": "));
}

std::string passed_over(const Survey& survey) {
  constexpr std::size_t kMostNamed = 5;
  if (survey.of_other_kinds() == 0) return {};
  std::vector<std::string> kinds(survey.other_kinds().begin(), survey.other_kinds().end());
  if (kinds.size() > kMostNamed) {
    kinds.resize(kMostNamed);
    kinds.emplace_back("...");
  }
  return fmt::format(" Passed over {} of other kinds ({}).", count_of(survey.of_other_kinds(), "object"),
                     fmt::join(kinds, ", "));
}

void print_survey(const Survey& survey) {
  for (const auto& refusal : survey.refusals()) {
    for (const auto& finding : refusal.findings) print_line(finding_line(refusal.key, finding));
  }
  for (const auto& [what, gap] : survey.gaps()) {
    const auto others = gap.objects > 1 ? fmt::format(" (and {} more)", gap.objects - 1) : "";
    print_line("unchecked: " + finding_line(gap.key, gap.finding) + others, Colour::kYellow);
  }
  const auto refused = survey.refusals().size();
  print_line(fmt::format("Checked {}: {} would be refused{}.{}", count_of(survey.checked(), "object"),
                         refused == 0 ? "none" : std::to_string(refused),
                         survey.gaps().empty() ? "" : ", apart from what is unchecked", passed_over(survey)));
}

}  // namespace

int run_schema_check(const Arguments& arguments) {
  auto crds = read_crd_files(arguments.schema.crds);
  if (!crds) return fail(crds.error());
  auto documents = arguments.files.empty() ? stored_manifests(arguments.data_dir) : read_dumps(arguments.files);
  if (!documents) return fail(documents.error());
  // What a daemon stores is what was last applied.
  Survey survey(std::move(*crds), arguments.schema.last_applied && !arguments.files.empty());
  for (auto& document : *documents) survey.add(std::move(document));
  arguments.output.empty() ? print_survey(survey) : print_data(survey_view(survey), arguments.output);
  return survey.refusals().empty() ? kSuccess : kFailure;
}

}  // namespace kedge
