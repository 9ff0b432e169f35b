#include "reconcilers/core/admit.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "reconcilers/core/fold.h"
#include "reconcilers/core/mode.h"
#include "reconcilers/core/ownership.h"
#include "reconcilers/core/pass.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/core/seal.h"
#include "reconcilers/iam/iam.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// What bears on the resource, as opposed to how kedge treats it.
std::string substance(json::object manifest) {
  manifest.erase("apiVersion");
  manifest["metadata"].as_object().erase("annotations");
  return canonical(manifest);
}

// Deletion protection can only be lifted by changing the resource, so a change must be able to end such a deletion.
bool calls_off_deletion(const State& state, const Object& stored, const Manifest& manifest) {
  if (!is_deleting(stored.state) || !stored.kind || !stored.kind->has_resource()) return false;
  const auto& status = stored.state.findings().status();
  const auto last = outcome_of(state, stored).result;
  const bool may_be_gone =
      stored.state.write().intent().purpose() == pb::Intent::DELETE && last != Outcome::Result::kFailed;
  return status.lasting() && status.reason() != reason::kPaused && !may_be_gone && !stored.state.abandon() &&
         substance(stored.manifest) != substance(manifest.content);
}

// An heir gets the findings and not the last write, so that must have nothing left to add to them.
bool has_write_under_way(const State& state, const Object& object) {
  const auto last = outcome_of(state, object).result;
  return last != Outcome::Result::kNone && last != Outcome::Result::kFailed &&
         object.state.findings().shown_write() < object.state.write().intent().number();
}

// Until kedge has enforced an object, the newest dump says whether another reconciler has carried its manifest out.
bool renews_import(const pb::ObjectState& stored, const Provenance& provenance) {
  const auto& findings = stored.findings();
  return !provenance.uid.empty() && provenance.uid != stored.uid() && findings.seen() && findings.applied_seq() == 0 &&
         findings.imported() != provenance.was_in_effect;
}

// A new revision alone is no news: each commit would journal every object of the folder.
bool is_same_file(const pb::Source* source, const pb::ObjectState& stored) {
  if (!source) return !stored.has_source();
  return source->folder() == stored.source().folder() && source->file() == stored.source().file();
}

class Admitter {
 public:
  Admitter(const World& world, Submission submission, std::int64_t now_ms)
      : before_(world),
        draft_(&world.state),
        after_{draft_, world.catalog, world.settings},
        submission_(std::move(submission)),
        now_ms_(now_ms),
        apply_seq_(world.state.head().seq() + 1) {}

  Admission run(const Seal& seal) {
    result_.verdicts.reserve(submission_.manifests.size() + submission_.deletions.size());
    for (auto& manifest : submission_.manifests) {
      draft(manifest, seal);
      manifest.content = json::object();  // The draft has it now, and a large apply needs the room.
    }
    submission_.manifests = std::vector<Manifest>();
    for (const auto& key : submission_.deletions) draft_deletion(key);
    for (const auto& key : submission_.syncs) ask_sync(key);
    // Names and claims depend on other objects, so they are worked out once all are in the draft.
    revise_applied(&Admitter::name);
    revise_applied(&Admitter::check);
    while (!asked_.empty()) result_.events.add(asked_.take_first());
    for (auto& verdict : result_.verdicts) {
      if (verdict.result == Verdict::Result::kDeleting) finish_deletion(verdict);
    }
    result_.bodies = draft_.take_bodies();
    return std::move(result_);
  }

 private:
  void revise_applied(void (Admitter::*revise)(pb::Event&, Problems&)) {
    for (const auto index : applied_) {
      auto event = result_.events.take_first();
      (this->*revise)(event, result_.verdicts[index].problems);
      result_.events.add(event);
    }
  }

  // The engine gives it its real number and time.
  void try_out(pb::Event& event) {
    stamp(event, draft_, now_ms_);
    fold(draft_, event);
    event.clear_seq();
    event.clear_time_ms();
  }

  const pb::Source* source_of(const Key& key) const {
    const auto found = submission_.sources.find(key.text());
    return found == submission_.sources.end() ? nullptr : &found->second;
  }

  Verdict& open_verdict(const Key& key) {
    auto& verdict = result_.verdicts.emplace_back(Verdict{key});
    if (!keys_.insert(key.text()).second) verdict.problems.error("metadata.name", key.title() + " is given twice");
    return verdict;
  }

  void ask_sync(const Key& key) {
    pb::Event event;
    event.set_key(key.text());
    event.mutable_sync_asked()->set_caller(submission_.caller);
    asked_.add(event);
  }

  void draft(Manifest& manifest, const Seal& seal) {
    auto& verdict = open_verdict(manifest.key);
    const auto stored = load_object(before_, manifest.key.text());
    const bool has_lost = stored && has_lost_secrets(before_.state, stored->state);
    seal_manifest(manifest, has_lost ? std::nullopt : stored, seal, verdict.problems);
    check_against_stored(manifest, stored, verdict.problems);
    if (verdict.problems.has_error()) return;

    pb::Event event;
    event.set_key(manifest.key.text());
    const auto& provenance = manifest.provenance;
    const bool is_foreign_dump = provenance.is_dump && (!stored || provenance.uid != stored->state.uid());
    const bool is_same = stored && !has_lost && canonical(stored->manifest) == canonical(manifest.content);
    // An edit of our own output of a dump still holds the server's values.
    const bool from_dump = is_foreign_dump || (provenance.is_dump && stored->state.from_dump());
    const auto* source = source_of(manifest.key);
    const auto given = submission_.managers.find(event.key());
    auto managers = is_same ? stored->state.managers() : std::string();
    if (given != submission_.managers.end()) managers = given->second;
    const bool is_known = is_same && managers == stored->state.managers() && is_same_file(source, stored->state);
    const bool renews = stored && manifest.kind && renews_import(stored->state, provenance);
    if (is_known && !renews && !submission_.rebase && (from_dump || !stored->state.from_dump())) {
      if ((stored->state.findings().status().ready() && !submission_.recheck) || !manifest.kind) return;
      return ask_sync(manifest.key);
    }
    verdict.result = !stored   ? Verdict::Result::kCreated
                     : is_same ? Verdict::Result::kUnchanged
                               : Verdict::Result::kConfigured;
    auto& applied = *event.mutable_applied();
    applied.set_caller(submission_.caller);
    applied.set_apply_seq(apply_seq_);
    applied.set_managers(std::move(managers));
    if (source) *applied.mutable_source() = *source;
    applied.set_uid(stored ? stored->state.uid()
                           : uuid_from(fmt::format("{} {} {}", event.key(), apply_seq_, now_ms_)));
    applied.set_manifest(is_same ? stored->state.manifest() : draft_.put_body(to_text(manifest.content)));
    applied.set_keeps(stored && calls_off_deletion(before_.state, *stored, manifest));
    applied.set_from_dump(from_dump && manifest.kind);
    applied.set_rebase(submission_.rebase || (stored && stored->state.from_dump() && (!from_dump || is_foreign_dump)));
    if (!stored && manifest.kind && manifest.kind->is_crossplane()) applied.set_made_secret(seal(std::nullopt));
    if (!stored && manifest.kind) import(manifest, *applied.mutable_inherited(), verdict.problems);
    if (renews) {
      applied.mutable_inherited()->set_seen(true);
      applied.mutable_inherited()->set_imported(provenance.was_in_effect);
    }
    try_out(event);
    applied_.push_back(result_.verdicts.size() - 1);
    result_.events.add(event);
  }

  void check_against_stored(const Manifest& manifest, const std::optional<Object>& stored, Problems& problems) const {
    if (!stored) {
      const auto space = before_.state.object(Key::of_namespace(manifest.key.space).text());
      if (space && is_deleting(*space)) problems.error("metadata.namespace", "the Namespace is being deleted");
      return;
    }
    if (calls_off_deletion(before_.state, *stored, manifest)) {
      problems.warn("", "its deletion had failed, and this apply calls it off; delete it again once it is ready");
    } else if (is_deleting(stored->state) && substance(stored->manifest) != substance(manifest.content)) {
      problems.error("", "it is being deleted; apply it again once it is gone");
    } else if (is_deleting(stored->state)) {
      problems.warn("", "it is being deleted, and this apply does not undo that");
    }
    if (is_true(find(stored->manifest, "immutable")) && !has_lost_secrets(before_.state, stored->state) &&
        (!is_true(find(manifest.content, "immutable")) || stored->manifest.at("data") != manifest.content.at("data"))) {
      problems.error("data", "the Secret is immutable; delete it first");
    }
  }

  // What a dump's status says of the resource that another reconciler kept.
  static void import(const Manifest& manifest, pb::Findings& findings, Problems& problems) {
    const auto& provenance = manifest.provenance;
    findings.set_imported(provenance.was_in_effect);
    findings.set_seen(provenance.was_ready || !provenance.resource_name.empty());
    if (provenance.resource_name.empty()) return;
    if (const auto identity = Identity::parse(*manifest.kind, provenance.resource_name)) {
      // Only a read could hold a project's number against the manifest's id, so then the manifest names the resource.
      if (!parse_integer(identity->project()) || manifest.kind->api().server_id()) findings.set_name(identity->name);
    } else {
      problems.error("status",
                     fmt::format("{} is not the name of a {}", quote(provenance.resource_name), manifest.key.kind));
    }
  }

  void draft_deletion(const Key& key) {
    auto& verdict = open_verdict(key);
    const auto stored = before_.state.object(key.text());
    verdict.result = stored ? Verdict::Result::kDeleting : Verdict::Result::kNotFound;
    if (!stored) return;
    if (!stored->findings().target().empty()) leaving_[stored->findings().target()].push_back(stored);
    auto event = deletion_of(key);
    try_out(event);
  }

  // The event says so, lest the resource be deleted after all once the mode has changed.
  bool is_abandoned_by_mode(const Key& key) const {
    return only_observes(before_.settings) && !is_deleting(*before_.state.object(key.text()));
  }

  pb::Event deletion_of(const Key& key) const {
    pb::Event event;
    event.set_key(key.text());
    event.mutable_delete_asked()->set_caller(submission_.caller);
    event.mutable_delete_asked()->set_abandon(submission_.abandon || is_abandoned_by_mode(key));
    if (const auto* source = source_of(key)) *event.mutable_delete_asked()->mutable_source() = *source;
    return event;
  }

  void name(pb::Event& event, Problems& problems) {
    auto& applied = *event.mutable_applied();
    const auto object = load_object(after_, draft_.object(event.key()));
    std::optional<Identity> identity;
    if (object.kind && object.kind->is_grant()) {
      name_grant(object, applied, problems);
    } else if (object.kind && object.kind->has_resource()) {
      identity = identify_or_report(object, problems);
    } else if (object.kind) {
      for (auto& claim : family_of(*object.kind)->shared_claims(object)) applied.add_claims(std::move(claim));
      if (submission_.as_past) applied.mutable_inherited()->set_seen(true);
    }
    const auto references = references_of(after_, object, identity ? identity->parameters : Parameters());
    applied.mutable_references()->Assign(references.begin(), references.end());
    if (identity) claim(object, *identity, applied, problems);
    if (applied.inherited().ByteSizeLong() == 0) applied.clear_inherited();
    try_out(event);
  }

  void name_grant(const Object& object, pb::Applied& applied, Problems& problems) {
    const auto target = check_grant(after_, object, submission_.as_past ? applied.mutable_inherited() : nullptr);
    if (!target) return problems.error(target.error().path, target.error().message);
    if (target->empty()) return;
    granted_on_.insert(*target);
    if (before_.state.object(object.state.key())) return;
    if (const auto& old = leaving_[*target]; !old.empty())
      inherit_grants(after_, object, old, *applied.mutable_inherited());
  }

  void claim(const Object& object, const Identity& identity, pb::Applied& applied, Problems& problems) const {
    const auto resolved = resolve(after_, object, identity);
    const auto missing =
        resolved ? object.state.findings().seen() ? std::nullopt : resolved->for_create : resolved.error();
    if (missing && missing->reason == reason::kDependencyNotFound && !is_deleting(object.state)) {
      problems.warn(missing->path, missing->message + " yet");
    }
    Diff creation;
    if (resolved && (submission_.as_past || !object.kind->api().unique_by().empty())) {
      Pass pass(after_, object, now_ms_);
      pass.context.identity = identity;
      pass.context.desired = resolved->desired;
      creation = compare(pass.context, resolved->desired, nullptr, {});
    }
    const auto claims = claims_of(object, identity, creation.resource);
    applied.mutable_claims()->Assign(claims.begin(), claims.end());
    auto& inherited = *applied.mutable_inherited();
    if (submission_.as_past) assume_held(creation, inherited);
    if (identity.parameters.at("id") == kUnknownId && inherited.name().empty() && submission_.as_past)
      inherited.Clear();
    if (inherited.seen() && inherited.name().empty()) inherited.set_name(identity.name);
  }

  std::optional<Identity> identify_or_report(const Object& object, Problems& problems) const {
    auto identity = identify(after_, object, policy_of(after_, object));
    auto obstacle = identity ? check_pin(object, *identity) : identity.error();
    if (!obstacle) obstacle = check_fence(after_, object, *identity);
    // A resource that can move is fenced where it is, too.
    if (const auto pinned = Identity::parse(*object.kind, object.state.findings().name());
        pinned && !obstacle && is_pinned(object.state)) {
      obstacle = check_fence(after_, object, *pinned);
    }
    if (!obstacle) return std::move(*identity);
    // What it refers to may be applied later.
    if (obstacle->reason == reason::kDependencyNotFound || obstacle->reason == reason::kDependencyNotReady) {
      if (!is_deleting(object.state)) problems.warn(obstacle->path, obstacle->message + " yet");
    } else {
      problems.error(obstacle->path, obstacle->message);
    }
    return std::nullopt;
  }

  static void assume_held(const Diff& creation, pb::Findings& findings) {
    auto values = creation.values;
    for (const auto& difference : creation.differences) {
      if (!difference.value.empty()) values[difference.change.path()] = difference.value;
    }
    keep_ownership(findings, creation.owned, values);
    findings.set_seen(true);
    findings.set_managed(true);
  }

  void check(pb::Event& event, Problems& problems) {
    const auto kind_name = Key::parse(event.key()).kind;
    if (kind_name == kNamespaceKind || kind_name == kProviderConfigKind)
      check_members(*load_object(after_, event.key()), problems);
    const auto* kind = after_.catalog.find(kind_name);
    if (!kind || !kind->has_resource() || problems.has_error()) return;
    for (const auto& claim : event.applied().claims()) {
      for (const auto& key : draft_.linked(Link::kClaims, claim)) {
        if (key != event.key() && !problems.has_error()) check_rival(event, claim, *draft_.object(key), problems);
      }
    }
    if (const auto stored = before_.state.object(event.key()))
      check_immutable(*load_object(after_, event.key()), *stored, problems);
  }

  void check_rival(pb::Event& event, const std::string& claim, const pb::ObjectState& rival, Problems& problems) {
    const auto title = title_of(rival.key());
    const auto resource = claim.substr(claim.find('/') + 1);
    const bool is_in_submission = keys_.contains(rival.key());
    if (!is_pinned(rival) && is_in_submission && std::ranges::count(rival.claims(), claim) == 0) return;
    const bool is_new = !before_.state.object(event.key());
    const bool is_replaced =
        is_deleting(rival) && is_in_submission && is_new && !is_deleting(*before_.state.object(rival.key()));
    if (is_replaced && has_write_under_way(draft_, load_object(after_, rival))) {
      problems.error(
          "metadata.name",
          fmt::format("{} is in the middle of a write to {}; replace it once that has ended", title, resource));
    } else if (is_replaced && heirs_.emplace(rival.key(), event.key()).first->second == event.key()) {
      auto& inherited = *event.mutable_applied()->mutable_inherited() = rival.findings();
      event.mutable_applied()->set_made_secret(rival.made_secret());
      if (rival.from_dump()) event.mutable_applied()->set_rebase(true);
      inherited.clear_status();
      inherited.clear_settled();
      inherited.clear_shown_write();
    } else if (is_deleting(rival)) {
      problems.error("metadata.name", fmt::format("{} is deleting {}; apply this once it is gone", title, resource));
    } else if (is_new || is_in_submission ||
               std::ranges::count(before_.state.object(event.key())->findings().claims(), claim) == 0) {
      problems.error("metadata.name",
                     fmt::format("{} already stands for {}; to rename it, apply with --replaces", title, resource));
    }
  }

  // Only what this apply changes is refused. What differed before is in the object's status already.
  void check_immutable(const Object& object, const pb::ObjectState& stored, Problems& problems) const {
    Pass pass(after_, object, now_ms_);
    auto& context = pass.context;
    if (context.identity.name.empty() || !stored.findings().present() || pass.policy.mode == Mode::kObserve) return;
    auto resolved = resolve(after_, object, context.identity);
    if (!resolved) return;
    context.desired = std::move(resolved->desired);
    const auto sighting = sight(pass.family, context, {.places = {context.identity}});
    if (sighting.result != Sighting::Result::kPresent) return;
    const auto ownership = ownership_of(object.state, stored.findings(), pass.policy);
    const auto now = diff_under(context, object.state.manifest(), sighting.resource, ownership);
    const auto earlier = diff_under(context, stored.manifest(), sighting.resource, ownership);
    if (!now) return;
    for (const auto& difference : now->differences) {
      if (!difference.refusal.empty() && difference.field && difference.field->immutable &&
          !(earlier && has_change(*earlier, difference.change))) {
        problems.error(difference.change.path(), difference.refusal);
      }
    }
  }

  void check_members(const Object& space, Problems& problems) const {
    for (const auto& key : draft_.linked(Link::kRefers, space.state.key())) {
      const auto member = load_object(after_, key);
      if (!member->kind || !member->kind->has_resource() || keys_.contains(key)) continue;
      const auto identity = identify(after_, *member, policy_of(after_, *member));
      if (const auto obstacle = identity ? check_pin(*member, *identity) : std::nullopt) {
        return problems.error(space.key.kind == kNamespaceKind ? "metadata.annotations" : "spec.projectID",
                              fmt::format("{}: {}", title_of(key), obstacle->message));
      }
    }
  }

  // What an input gives ends when it goes, so it cannot be abandoned while something acts on it.
  bool would_abandon_input(const std::string& key) const {
    const auto object = *load_object(before_, key);
    if (!object.kind || !object.kind->is_input() || is_deleting(object.state)) return false;
    const auto stays = [&](const std::string& other) { return !is_deleting(*draft_.object(other)); };
    return (submission_.abandon || policy_of(before_, object).abandon || own_mode(before_, object) == Mode::kObserve) &&
           std::ranges::any_of(referrers_of(draft_, object.state), stays);
  }

  void finish_deletion(Verdict& verdict) {
    const auto key = verdict.key.text();
    for (const auto& referrer : draft_.linked(Link::kRefers, key)) {
      if (is_deleting(*draft_.object(referrer))) continue;
      if (verdict.key.kind == kNamespaceKind) {
        verdict.problems.error(
            "", fmt::format("it still holds objects, such as {}; delete those first", title_of(referrer)));
      } else {
        verdict.problems.warn("", title_of(referrer) + " still refers to it");
      }
      break;
    }
    auto event = deletion_of(verdict.key);
    if (const auto heir = heirs_.find(key); heir != heirs_.end()) {
      verdict.result = Verdict::Result::kHandedOver;
      event.mutable_handed_over()->set_caller(submission_.caller);
      event.mutable_handed_over()->set_to(heir->second);
    } else if (submission_.only_hand_over && !granted_on_.contains(before_.state.object(key)->findings().target())) {
      verdict.problems.error("", "no new object of this apply stands for its resource, so none replaces it");
    } else if (would_abandon_input(key)) {
      verdict.problems.error(
          "",
          "it cannot be abandoned or only observed as it goes, since what it gives ends with it. Delete "
          "what acts on it first, or annotate it with kedge/mode: enforce and a deletion policy of delete");
    } else if (const auto write = before_.state.object(key)->write(); submission_.abandon &&
                                                                      write.intent().purpose() == pb::Intent::DELETE &&
                                                                      write.answer().reply().status() / 100 != 4) {
      verdict.problems.warn("", "a delete of its resource has been sent already, and may have taken effect");
    } else if (!submission_.abandon && !is_local_kind(verdict.key.kind) && is_abandoned_by_mode(verdict.key)) {
      verdict.problems.warn("", "the daemon only observes, so the object goes and its resource stays");
    }
    result_.events.add(event);
  }

  const World& before_;
  State draft_;
  World after_;
  Submission submission_;
  std::int64_t now_ms_;
  std::uint64_t apply_seq_;

  Admission result_;
  std::unordered_set<std::string> keys_;
  std::vector<std::size_t> applied_;  // the verdict of each of the first events
  PackedEvents asked_;
  std::map<std::string, std::string> heirs_;
  // Both go by a policy's key. An old granting object is deleted as usual, since it may hold more than its heir takes.
  std::set<std::string> granted_on_;
  std::map<std::string, std::vector<SharedObject>> leaving_;
};

}  // namespace

bool Admission::is_refused() const {
  return std::ranges::any_of(verdicts, [](const Verdict& verdict) { return verdict.problems.has_error(); });
}

Admission admit(const World& world, Submission submission, const Seal& seal, std::int64_t now_ms) {
  return Admitter(world, std::move(submission), now_ms).run(seal);
}

}  // namespace kedge
