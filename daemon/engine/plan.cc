#include "daemon/engine/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/engine/views.h"
#include "reconcilers/core/family.h"
#include "reconcilers/core/leaves.h"
#include "reconcilers/core/mode.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/annotations.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Result = Verdict::Result;

std::string errors_of(const Verdict& verdict) {
  std::vector<std::string> messages;
  for (const auto& problem : verdict.problems.all()) {
    if (!problem.is_warning)
      messages.push_back(problem.path.empty() ? problem.message : problem.path + ": " + problem.message);
  }
  return fmt::to_string(fmt::join(messages, ". "));
}

std::string_view action_of(const Decision& decision) {
  if (decision.blocked) return "blocked";
  for (const auto& step : decision.steps) {
    if (std::holds_alternative<Remove>(step)) return "delete";
    if (const auto* intent = std::get_if<pb::Intent>(&step)) {
      return intent->purpose() == pb::Intent::CREATE   ? "create"
             : intent->purpose() == pb::Intent::DELETE ? "delete"
                                                       : "update";
    }
  }
  return "none";
}

bool is_only_stored(const World& world, const Key& key) {
  const auto* kind = world.catalog.find(key.kind);
  return !kind || kind->is_input();
}

std::string_view local_action(Result result) {
  switch (result) {
    case Result::kCreated:
      return "create";
    case Result::kConfigured:
      return "update";
    case Result::kDeleting:
      return "delete";
    default:
      return "none";
  }
}

// An object that has a target makes its writes through that, along with all others that have the same.
Decision with_target(const Decisions& decisions, const pb::ObjectState& object) {
  auto decision = decisions.at(object.key());
  const auto target = decisions.find(object.findings().target());
  if (target == decisions.end() || decision.changes.empty() || decision.steps.size() > 1 ||
      !decision.findings.managed())
    return decision;
  decision.blocked |= target->second.blocked || decision.findings.status().lasting();
  decision.steps = target->second.steps;
  for (auto& step : decision.steps) {
    auto* intent = std::get_if<pb::Intent>(&step);
    if (intent)
      intent->set_purpose(is_deleting(object)        ? pb::Intent::DELETE
                          : decision.findings.seen() ? pb::Intent::UPDATE
                                                     : pb::Intent::CREATE);
  }
  return decision;
}

void describe(json::object& entry, const Decision& decision, const pb::ObjectState& object, const Kind& kind) {
  entry["action"] = action_of(decision);
  entry["reason"] = decision.findings.status().message();
  for (const auto& change : decision.changes) entry["changes"].get_array().push_back(change_view(change));
  for (const auto& step : decision.steps) {
    if (const auto* remove = std::get_if<Remove>(&step)) entry["reason"] = "The object goes; " + remove->outcome;
    const auto* intent = std::get_if<pb::Intent>(&step);
    if (!intent) continue;
    entry["requests"].get_array().push_back(request_view(*intent));
    for (const auto& risk : intent->risks()) entry["risks"].get_array().emplace_back(risk);
  }
  entry["status"] = status_view(object, kind);
}

void describe_for_drift(json::object& entry, const Decision& decision) {
  entry["why"] = decision.findings.status().reason();
  for (std::size_t i = 0; i < decision.changes.size(); ++i)
    entry["changes"].get_array()[i].get_object()["field"] = decision.changes[i].field();
}

void describe_unnamed(json::object& entry, const World& world, const Object& object) {
  entry["reason"] = "The server picked its id, so only the daemon knows which resource it is";
  entry["unchecked"].emplace_array().emplace_back("spec");
  if (!is_deleting(object.state)) return;
  entry["action"] = "delete";
  if (policy_of(world, object).abandon || family_of(*object.kind)->abandons(object)) return;
  entry["risks"].get_array().emplace_back("destroys data: " + object.kind->file().delete_loses());
}

}  // namespace

std::vector<Key> stored_keys(const World& world, const std::string& space) {
  std::vector<Key> keys;
  world.state.scan(pb::OBJECTS, "", [&](std::string_view text, std::string_view) {
    auto key = Key::parse(text);
    if (!is_only_stored(world, key) && (space.empty() || key.space == space)) keys.push_back(std::move(key));
    return true;
  });
  return keys;
}

Plan::Plan(const Tables* below, const Catalog& catalog, const pb::Settings& settings, const Vault& vault,
           Budgets& budgets)
    : is_direct_(below == nullptr), unplanned_(below), engine_(below, catalog, vault, budgets, nobody_) {
  engine_.start_rehearsal(settings);
}

std::expected<void, std::string> Plan::assume(std::vector<Manifest> base, std::vector<Manifest> context,
                                              Submission& submission, std::int64_t now_ms) {
  const auto keys_of = [](const std::vector<Manifest>& manifests) {
    std::set<std::string> keys;
    for (const auto& manifest : manifests) keys.insert(manifest.key.text());
    return keys;
  };
  const auto given = keys_of(submission.manifests);
  const auto referred_to = keys_of(context);
  const auto applied = keys_of(base);
  for (const auto& manifest : base) {
    const auto key = manifest.key.text();
    if (manifest.kind && manifest.kind->api().server_id() && !find(manifest.content, "spec.resourceID") &&
        manifest.provenance.resource_name.empty())
      unnamed_.insert(key);
    if (manifest.kind && !given.contains(key) && !referred_to.contains(key))
      submission.deletions.push_back(manifest.key);
  }
  for (auto& manifest : context) {
    if (!given.contains(manifest.key.text()) && !applied.contains(manifest.key.text()))
      base.push_back(std::move(manifest));
  }
  // A Namespace or a Secret that only the new manifests hold was presumably there before.
  for (const auto& manifest : submission.manifests) {
    if (!manifest.kind && !applied.contains(manifest.key.text())) base.push_back(manifest);
  }
  stand_in_for_secrets(base, submission);
  const auto admission = engine_.submit({.manifests = std::move(base), .as_past = true}, now_ms);
  for (const auto& verdict : admission.verdicts) {
    if (verdict.problems.has_error()) return std::unexpected(verdict.key.title() + ": " + errors_of(verdict));
  }
  return {};
}

// A pull request seldom holds its Secrets. What depends on one that is missing is left out of the comparison.
void Plan::stand_in_for_secrets(std::vector<Manifest>& past, Submission& submission) {
  std::set<std::string> known;
  for (const auto& manifest : past) known.insert(manifest.key.text());
  std::map<std::string, Manifest> stand_ins;
  for (auto* manifests : {&past, &submission.manifests}) {
    for (auto& manifest : *manifests) {
      if (!manifest.kind || !manifest.kind->has_secrets()) continue;
      json::value content = manifest.content;
      visit_indirect(
          manifest.kind->root(), content, [&](const Field& field, json::value& value, const std::string& path) {
            const auto& selector =
                object_of(field.spec->selects_secret() ? &value : find(object_of(&value), "valueFrom.secretKeyRef"));
            const auto space = text_at(selector, "namespace");
            const Key key{std::string(kSecretKind), space.empty() ? manifest.key.space : space,
                          text_at(selector, "name")};
            if (selector.empty() || known.contains(key.text())) return;
            auto& secret = stand_ins.try_emplace(key.text(), Manifest{.key = key}).first->second.content;
            put(secret, std::array<std::string, 2>{"metadata", "name"}, json::string(key.name));
            put(secret, std::array<std::string, 2>{"data", text_at(selector, "key")},
                json::string(to_base64(key.text())));
            unchecked_[manifest.key.text()].insert(path);
            const std::array<std::string, 3> ignore = {"metadata", "annotations",
                                                       std::string(annotation::kIgnoreFields)};
            const auto ignored = text_of(find(manifest.content, ignore));
            put(manifest.content, ignore, json::string(ignored + "," + path.substr(0, path.find('['))));
          });
    }
  }
  for (auto& [key, secret] : stand_ins) past.push_back(std::move(secret));
}

void Plan::submit(Submission submission, std::int64_t now_ms) {
  is_as_enforced_ = submission.as_enforced;
  if (is_as_enforced_) {
    auto settings = engine_.world().settings;
    settings.set_mode(std::string(kAsIfEnforced));
    engine_.start_rehearsal(std::move(settings));
  }
  std::vector<Key> order;
  order.reserve(submission.manifests.size() + submission.deletions.size());
  for (const auto& manifest : submission.manifests) order.push_back(manifest.key);
  order.insert(order.end(), submission.deletions.begin(), submission.deletions.end());
  // An apply would be refused whole. A plan shows what stands in the way, and what the rest would do.
  std::unordered_map<std::string, Verdict> verdicts;
  for (;;) {
    auto admission = engine_.submit(submission, now_ms);
    const bool refused = admission.is_refused();
    for (auto& verdict : admission.verdicts) {
      if (!refused || verdict.problems.has_error()) verdicts.try_emplace(verdict.key.text(), std::move(verdict));
    }
    if (!refused) break;
    std::erase_if(submission.manifests,
                  [&](const Manifest& manifest) { return verdicts.contains(manifest.key.text()); });
    std::erase_if(submission.deletions, [&](const Key& key) { return verdicts.contains(key.text()); });
  }
  const auto& state = engine_.world().state;
  for (const auto& key : order) {
    const auto& verdict = verdicts_.emplace_back(verdicts.at(key.text()));
    if (verdict.problems.has_error()) continue;
    rehearse_with_dependencies(key.text(), now_ms);
    const auto object = state.object(key.text());
    if (!object || !is_only_stored(engine_.world(), key)) continue;
    // A Namespace or a Secret has many referrers, which matter only if the daemon would hear of a change.
    if (is_local_kind(key.kind) && (verdict.result == Result::kUnchanged || is_direct_)) continue;
    for (const auto& referrer : referrers_of(state, *object)) {
      if (!verdicts.contains(referrer)) bystanders_.insert(referrer);
    }
  }
  for (const auto& key : bystanders_) engine_.rehearse(key, now_ms);
  for (const auto& key : submission.stored) {
    verdicts_.push_back({key});
    engine_.rehearse(key.text(), now_ms);
  }
}

void Plan::rehearse_with_dependencies(const std::string& key, std::int64_t now_ms) {
  if (engine_.rehearsed().contains(key)) return;
  engine_.rehearse(key, now_ms);
  const auto& state = engine_.world().state;
  const auto object = state.object(key);
  // The daemon knows how the others are. With none, they have to be read.
  if (!object || !is_direct_) return;
  for (const auto& target : referred_to_by(state, *object)) rehearse_with_dependencies(target, now_ms);
}

json::object Plan::entry(const Verdict& verdict) const {
  const auto key = verdict.key.text();
  auto entry = key_view(verdict.key);
  entry["action"] = "none";
  entry["reason"] = "";
  for (const auto* list : {"changes", "risks", "requests"}) entry[list].emplace_array();
  entry["status"].emplace_object();
  const auto object = engine_.world().state.object(key);
  if (verdict.problems.has_error()) {
    entry["action"] = "blocked";
    entry["reason"] = errors_of(verdict);
  } else if (is_only_stored(engine_.world(), verdict.key)) {
    entry["action"] = local_action(verdict.result);
    entry["reason"] = "It is only stored in kedge";
  } else if (object && unnamed_.contains(key) && !is_pinned(*object) &&
             !find(load_object(engine_.world(), *object).manifest, "spec.resourceID")) {
    describe_unnamed(entry, engine_.world(), load_object(engine_.world(), *object));
  } else if (object && engine_.rehearsed().contains(key)) {
    const auto decision = with_target(engine_.rehearsed(), *object);
    describe(entry, decision, *object, *engine_.world().catalog.find(verdict.key.kind));
    if (is_as_enforced_) describe_for_drift(entry, decision);
  } else {
    entry["reason"] = verdict.result == Result::kHandedOver ? "The object goes, and another takes over its resource"
                                                            : "It does not exist";
  }
  if (const auto pause = pause_on(unplanned_, key)) entry["paused"] = pause_view(*pause);
  if (const auto paths = unchecked_.find(key); paths != unchecked_.end()) {
    entry["unchecked"] = json::array(paths->second.begin(), paths->second.end());
  }
  return entry;
}

json::object Plan::result() const {
  json::array resources;
  for (const auto& verdict : verdicts_) {
    const bool is_moot = is_direct_ && is_only_stored(engine_.world(), verdict.key) && !verdict.problems.has_error();
    if (!is_moot) resources.push_back(entry(verdict));
  }
  for (const auto& key : bystanders_) {
    auto affected = entry({Key::parse(key)});
    if (affected["action"] != "none") resources.push_back(std::move(affected));
  }
  json::object result;
  result["resources"] = std::move(resources);
  return result;
}

}  // namespace kedge
