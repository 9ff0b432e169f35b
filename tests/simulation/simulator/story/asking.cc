#include "tests/simulation/simulator/story/asking.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reconcilers/core/family.h"
#include "reconcilers/schema/text.h"
#include "tests/simulation/simulator/story/author.h"
#include "tests/simulation/simulator/story/demands.h"
#include "tests/simulation/simulator/story/grants.h"
#include "tests/simulation/simulator/story/probes.h"

namespace kedge::simulator {
namespace {

constexpr std::string_view kAllowDestroy = "kedge/allow-destroy";
constexpr std::string_view kRecreate = "kedge/recreate";
constexpr std::string_view kDefaultProvider = R"({"apiVersion": "gcp.crossplane.io/v1beta1", "kind": "ProviderConfig",
  "metadata": {"name": "default"}, "spec": {"projectID": "demo", "credentials": {"source": "InjectedIdentity"}}})";

// As kedge/allow-destroy spells it.
std::string path_in_manifest(const Demand& demand) {
  if (!demand.is_item) return demand.field->path;
  return item_path(demand.field->path, demand.field->key()->name(), plain_text(demand.value));
}

void forget_foreign_within(Thing& thing, const Demand& item) {
  const auto place = to_text(Path(item.place.begin(), item.place.end() - 1));
  std::erase_if(thing.foreign, [&](const auto& pair) { return covers(place, pair.first); });
}

void note_drops(Thing& thing) {
  auto& wishes = thing.wishes;
  const auto allowed = split(text_of(annotation_of(wishes.manifest, kAllowDestroy)), ',');
  // Such an item may be on its way to the cloud, and then counts as one that stays.
  const bool one_may_stay =
      std::ranges::any_of(wishes.demands, [&](const auto& pair) { return wishes.unhindered.contains(pair.first); });
  std::erase_if(wishes.guarded, [&](const std::string& place) { return wishes.demands.contains(place); });
  bool waits = false;
  for (const auto& [place, demand] : wishes.given) {
    if (wishes.demands.contains(place)) continue;
    const bool is_new = wishes.dropped.insert(place).second;
    if (!demand.is_item) continue;
    forget_foreign_within(thing, demand);
    const bool holds_data = demand.field->spec->risk().harm() == pb::Risk::DESTROYS_DATA;
    if (!holds_data && (one_may_stay || thing.is_adopted || !loss_takes_consent(thing, demand))) {
      wishes.guarded.erase(place);
    } else if (is_new) {
      wishes.guarded.insert(place);
    }
    if (std::ranges::count(allowed, path_in_manifest(demand)) > 0) wishes.consents.insert(place);
    waits |= wishes.guarded.contains(place) && !wishes.consents.contains(place);
  }
  for (const auto& [place, demand] : wishes.demands) {
    if (demand.is_item && !waits) wishes.unhindered.insert(place);
  }
}

void wish_for(Cast& cast, Thing& thing, const json::object& manifest) {
  auto& wishes = thing.wishes;
  if (text_of(annotation_of(manifest, kRecreate)) != text_of(annotation_of(wishes.manifest, kRecreate)))
    thing.may_create = true;
  wishes.manifest = manifest;
  wishes.key.name = text_at(manifest, "metadata.name");
  if (text_at(manifest, "spec.desiredStatus") == "TERMINATED") thing.is_stopped_by_kedge = false;
  wishes.may_stop |= annotation_of(manifest, kAllowStopping) != nullptr;
  if (thing.kind->is_grant()) return;
  const auto name = resource_name_of(cast, thing);
  std::erase(wishes.names, name);
  wishes.names.push_back(name);
  wishes.demands = demands_of(cast, thing, manifest);
  adjust_demands(thing, wishes.demands);
  for (const auto& [place, demand] : wishes.demands) {
    const auto [first, last] = wishes.given.equal_range(place);
    const auto& value = demand.value;
    if (std::none_of(first, last, [&](const auto& pair) { return pair.second.value == value; }))
      wishes.given.emplace(place, demand);
    thing.foreign.erase(place);
    if (demand.is_item) forget_foreign_within(thing, demand);
  }
  note_drops(thing);
}

std::optional<Manifest> checked(Cast& cast, const json::object& document) {
  Problems problems;
  auto manifest = check_manifest(document, kDefaultNamespace, cast.catalog, problems);
  for (const auto& problem : problems.all()) {
    if (problem.is_warning) continue;
    cast.stage.note(fmt::format("invalid: {}: {}: {}", text_at(document, "kind"), problem.path, problem.message));
    return std::nullopt;
  }
  return manifest;
}

std::vector<json::object> documents_of(const Cast& cast, const Asking& asking) {
  std::vector<json::object> documents;
  documents.reserve(asking.secrets.size() + asking.manifests.size() + 1);
  for (const auto& name : asking.secrets) {
    documents.push_back({{"apiVersion", "v1"},
                         {"kind", kSecretKind},
                         {"metadata", json::object{{"name", name}}},
                         {"stringData", json::object{{"value", cast.secrets.at(name)}}}});
  }
  if (std::ranges::any_of(asking.manifests, [](const auto& pair) { return pair.first->kind->is_crossplane(); }))
    documents.push_back(*parse_object(kDefaultProvider));
  for (const auto& pair : asking.manifests) documents.push_back(pair.second);
  return documents;
}

std::optional<Submission> submission_of(Cast& cast, const Asking& asking) {
  Submission submission{
      .abandon = asking.abandon, .recheck = asking.recheck, .only_hand_over = asking.replaces.has_value()};
  for (auto& document : documents_of(cast, asking)) {
    auto manifest = checked(cast, document);
    if (!manifest) return std::nullopt;
    document.erase("apiVersion");
    document.erase("stringData");
    cast.stage.note("apply " + to_text(document));
    submission.manifests.push_back(std::move(*manifest));
  }
  for (const auto* thing : asking.deletions) submission.deletions.push_back(thing->wishes.key);
  if (asking.replaces) submission.deletions.push_back(*asking.replaces);
  for (const auto& key : submission.deletions)
    cast.stage.note(fmt::format("{} {}",
                                asking.replaces  ? "replacing"
                                : asking.abandon ? "abandon"
                                                 : "delete",
                                key.title()));
  return submission;
}

bool is_taken(Cast& cast, const Admission& admission) {
  for (const auto& verdict : admission.verdicts) {
    for (const auto& problem : verdict.problems.all()) {
      if (!problem.is_warning)
        cast.stage.note(fmt::format("refused: {}: {}: {}", verdict.key.title(), problem.path, problem.message));
    }
  }
  return !admission.is_refused();
}

bool needs_word_to_create(const Thing& thing) {
  const auto& api = thing.kind->api();
  if (thing.has_vanished && (thing.kind->file().nature() != pb::Kind::REPLACEABLE || api.server_id())) return true;
  // Its create may have gone unanswered, out of the story's sight.
  return api.has_create() && (!api.create().request_id() || thing.kind->file().nature() == pb::Kind::RUNS_ONCE ||
                              thing.kind->file().nature() == pb::Kind::PURCHASE);
}

}  // namespace

bool ask(Cast& cast, const Asking& asking) {
  auto submission = submission_of(cast, asking);
  if (!submission) return false;
  // kedge may act before its answer is back, so the wishes change first.
  std::vector<std::pair<Thing*, Wishes>> former;
  for (const auto& [thing, manifest] : asking.manifests) {
    former.emplace_back(thing, thing->wishes);
    wish_for(cast, *thing, manifest);
  }
  if (auto* user = asking.secret_user) wish_for(cast, *user, json::object(user->wishes.manifest));
  for (auto* thing : asking.deletions) {
    former.emplace_back(thing, thing->wishes);
    const bool stays = asking.abandon || annotation_of(thing->wishes.manifest, "cnrm.cloud.google.com/deletion-policy");
    thing->wishes.fate = stays ? Wishes::Fate::kAbandoned : Wishes::Fate::kDeleted;
  }
  record_grants(cast);
  if (is_taken(cast, cast.stage.submit(std::move(*submission)))) return true;
  for (auto& [thing, wishes] : former) thing->wishes = std::move(wishes);
  return false;
}

bool ask_for(Cast& cast, Thing& thing, json::object manifest) {
  return ask(cast, {.manifests = {{&thing, std::move(manifest)}}});
}

bool is_valid(Cast& cast, const json::object& manifest) { return checked(cast, manifest).has_value(); }

std::optional<json::object> with_consent(Cast& cast, Thing& thing) {
  if (thing.kind->is_grant()) return std::nullopt;
  const auto& wishes = thing.wishes;
  auto manifest = wishes.manifest;
  if (!thing.view) {
    if (!needs_word_to_create(thing)) return std::nullopt;
    annotate(manifest, kRecreate, std::to_string(++cast.last_number));
    return manifest;
  }
  std::set<std::string> paths;
  bool differs = false;
  for (const auto& [place, demand] : wishes.given) {
    const bool is_wanted = wishes.demands.contains(place);
    const bool is_off =
        is_wanted ? !is_met(wishes.demands.at(place), *thing.view) : value_in(*thing.view, demand.place) != nullptr;
    differs |= is_off;
    if (!is_off || !demand.field) continue;
    if (is_wanted ? demand.field->spec->no_repair() : demand.is_item && loss_takes_consent(thing, demand))
      paths.insert(path_in_manifest(demand));
  }
  if (!paths.empty()) annotate(manifest, kAllowDestroy, fmt::to_string(fmt::join(paths, ",")));
  if (thing.kind->name() == kVmKind && differs) annotate(manifest, kAllowStopping, "true");
  return manifest == wishes.manifest ? std::nullopt : std::optional(std::move(manifest));
}

}  // namespace kedge::simulator
