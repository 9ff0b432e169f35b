#include "reconcilers/core/decide.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "reconcilers/core/deletion.h"
#include "reconcilers/core/ownership.h"
#include "reconcilers/core/pass.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// In place of a field, for drift in which the whole resource went.
constexpr std::string_view kWholeResource = "(resource)";

// The steps that make a resource what its manifest says.
class Convergence {
 public:
  explicit Convergence(Pass& pass)
      : pass_(pass), object_(pass.object), kind_(pass.kind), findings_(pass.findings()), policy_(pass.policy) {}

  void run() {
    if (policy_.mode == Mode::kPaused) return pause();
    if (pass_.follow_write()) return;
    if (const auto obstacle = work_out_desired()) return pass_.block(*obstacle);
    if (const auto obstacle = claim(search_.places.front())) return pass_.block(*obstacle);
    if (pass_.back_off() || pass_.look(search_)) return;
    pass_.sighting().result == Sighting::Result::kAbsent ? absent() : present();
  }

 private:
  bool writes() const { return policy_.mode != Mode::kObserve; }

  void pause() {
    pass_.report(reason::kPaused, "It is paused: kedge neither reads nor writes its resource");
    pass_.then(Wait{});
  }

  std::optional<Obstacle> work_out_desired() {
    const auto wanted = identify(pass_.world, object_, policy_);
    if (!wanted) return wanted.error();
    if (auto obstacle = check_pin(object_, *wanted)) return obstacle;
    if (auto obstacle = check_fence(pass_.world, object_, *wanted)) return obstacle;
    auto desired = resolve(pass_.world, object_, *wanted);
    if (!desired) return desired.error();
    desired_ = std::move(*desired);
    pass_.decision.project = wanted->project();
    creation_ = diff(kind_, *wanted, desired_, nullptr, {}, pass_.numbers);
    search_ = search_for(object_, *wanted, creation_.resource);
    if (!is_pinned(object_.state)) findings_.set_name(wanted->name);
    return std::nullopt;
  }

  // Admission sees most rivals. These are the ones whose names came out later.
  std::optional<Obstacle> claim(const Identity& identity) {
    const auto claims = claims_of(kind_, identity, creation_.resource);
    for (const auto& claim : claims) {
      for (const auto& key : pass_.world.state.linked(Link::kClaims, claim)) {
        const auto rival = key == object_.state.key() ? std::nullopt : pass_.world.state.object(key);
        if (!rival || std::ranges::count(rival->findings().claims(), claim) == 0) continue;
        if (!is_pinned(object_.state)) findings_.clear_claims();
        return Obstacle{reason::kManagementConflict,
                        fmt::format("{} already stands for {}", title_of(key), identity.name)};
      }
    }
    findings_.mutable_claims()->Assign(claims.begin(), claims.end());
    return std::nullopt;
  }

  void absent() {
    const auto& identity = search_.places.front();
    const bool vanished = findings_.seen();
    findings_.set_present(false);
    findings_.mutable_status()->clear_fields();
    note_drift(vanished || !writes() ? Paths{std::string(kWholeResource)} : Paths{});
    if (policy_.mode != Mode::kEnforce) {
      return pass_.block({reason::kNotFound,
                          fmt::format("{} does not exist, and in this kedge/mode it is not created", identity.name)});
    }
    if (vanished && kind_.file().nature() != pb::Kind::REPLACEABLE &&
        (policy_.recreate.empty() || policy_.recreate == findings_.recreate_spent())) {
      return pass_.block({reason::kNeedsConsent,
                          fmt::format("{} existed, and is gone. A new one would not be the same: to make it, give the "
                                      "annotation kedge/recreate a new value",
                                      identity.name)});
    }
    findings_.set_name(identity.name);
    findings_.set_imported(false);
    take_in(creation_);
    auto intent = create_intent(kind_, identity, creation_);
    intent.set_cause(vanished ? pb::DRIFT : pb::APPLY);
    for (auto& change : *intent.mutable_changes()) change.set_cause(intent.cause());
    send({std::move(intent)}, true);
  }

  void present() {
    const auto& sighting = pass_.sighting();
    const auto& place = search_.places.front();
    const bool is_astray = needs_move(kind_, sighting.identity, place);
    const bool has_other_id = sighting.identity.parameters.at("id") != place.parameters.at("id");
    if (has_other_id &&
        (is_astray ? !is_pinned(object_.state) : find(object_.manifest, "spec.resourceID") != nullptr)) {
      return pass_.block(
          {reason::kManagementConflict,
           fmt::format("{} is in its way; to take that over, set spec.resourceID to its id", sighting.identity.name)});
    }
    auto parameters = place.parameters;
    parameters["id"] = sighting.identity.parameters.at("id");
    const auto identity = Identity::of(kind_, std::move(parameters));
    if (const auto obstacle = has_other_id ? claim(identity) : std::nullopt) return pass_.block(*obstacle);

    const auto ownership = current_ownership();
    auto found = diff(kind_, identity, desired_, &sighting.resource, ownership, pass_.numbers);
    if (pass_.look_up_numbers()) return;
    note_presence();
    give_causes(found, identity, ownership);
    take_in(found);
    std::vector<pb::Intent> intents;
    if (is_astray) intents.push_back(move_to(identity));
    for (const auto& difference : found.differences) pass_.decision.changes.push_back(difference.change);
    note_drift(drifted_fields());

    if (pass_.decision.changes.empty()) return settle();
    if (!writes()) return observe();
    if (const auto obstacle = refusal(found)) return pass_.block(*obstacle);
    auto updates = update_intents(kind_, identity, sighting.resource, found);
    if (!updates) return pass_.block({reason::kUpdateFailed, updates.error()});
    for (auto& intent : *updates) {
      // Where causes are mixed, a person's change is the one that led to the write.
      const auto causes = intent.changes() | std::views::transform(&pb::Change::cause);
      intent.set_cause(std::ranges::min(causes));
      intents.push_back(std::move(intent));
    }
    send(std::move(intents), false);
  }

  Ownership current_ownership() const {
    auto ownership = ownership_of(object_.state, findings_, policy_);
    if (pass_.last.result != Outcome::Result::kLanded) return ownership;
    for (const auto& change : pass_.last_intent().changes()) {
      if (change.to() == "null") ownership.cleared.insert(change.path());
    }
    return ownership;
  }

  void note_presence() {
    const auto& sighting = pass_.sighting();
    findings_.set_name(sighting.identity.name);
    findings_.set_seen(true);
    findings_.set_present(true);
    findings_.set_recreate_spent(policy_.recreate);
    if (findings_.create_sent()) findings_.set_managed(true);
    const auto fields = status_fields(kind_, sighting.identity, sighting.resource);
    findings_.mutable_status()->set_fields(fields.empty() ? "" : to_text(fields));
  }

  // An observer owns nothing that it did not own before.
  void take_in(const Diff& found) {
    if (!writes()) return;
    keep_ownership(findings_, found.owned, found.values);
    findings_.set_applied_seq(object_.state.applied_seq());
    findings_.set_imported(false);
  }

  bool is_same_manifest() const { return findings_.settled().manifest() == object_.state.manifest(); }
  std::string resolved_digest() const { return digest(canonical(desired_)); }
  std::string live_digest() const {
    const auto& sighting = pass_.sighting();
    return digest(sighting.identity.name + canonical(writable_part(kind_.api().fields(), sighting.resource)));
  }

  // A difference is drift if the manifest that last held would have to make it up too.
  void give_causes(Diff& found, const Identity& identity, const Ownership& ownership) const {
    const auto& settled = findings_.settled();
    if (found.differences.empty() || (settled.manifest().empty() && writes())) return;
    const auto earlier = is_same_manifest() || !writes() ? std::nullopt
                                                         : diff_under(pass_.world, object_, settled.manifest(),
                                                                      identity, pass_.sighting().resource, ownership);
    const bool references_moved = is_same_manifest() && settled.resolved() != resolved_digest();
    for (auto& [change, field, api_field, value, why] : found.differences) {
      if (references_moved && (field->is_reference() || field->is_sensitive())) {
        change.set_cause(pb::REFERENCE);
      } else if (is_same_manifest() || !writes() || (earlier && value.empty() && has_change(*earlier, change))) {
        change.set_cause(pb::DRIFT);
      }
    }
  }

  pb::Intent move_to(const Identity& identity) {
    auto intent = move_intent(kind_, pass_.sighting().identity, identity);
    intent.set_cause(is_same_manifest() || !writes() ? pb::DRIFT : pb::APPLY);
    intent.mutable_changes(0)->set_cause(intent.cause());
    pass_.decision.changes.push_back(intent.changes(0));
    return intent;
  }

  Paths drifted_fields() const {
    Paths fields;
    for (const auto& change : pass_.decision.changes) {
      if (change.cause() == pb::DRIFT) fields.insert(change.field());
    }
    return fields;
  }

  void note_drift(const Paths& fields) {
    findings_.mutable_drift()->Assign(fields.begin(), fields.end());
    if (fields.empty() || findings_.drift_since_ms() == 0)
      findings_.set_drift_since_ms(fields.empty() ? 0 : pass_.now_ms);
  }

  static std::optional<Obstacle> refusal(const Diff& found) {
    std::vector<std::string> messages;
    for (const auto& difference : found.differences) {
      if (!difference.refusal.empty()) messages.push_back(difference.change.path() + " " + difference.refusal);
    }
    if (messages.empty()) return std::nullopt;
    return Obstacle{reason::kUpdateFailed, fmt::to_string(fmt::join(messages, ". "))};
  }

  std::optional<Obstacle> awaited_consent() const {
    for (const auto& change : pass_.decision.changes) {
      const auto allows = [&](const std::string& path) { return covers(path, change.path()); };
      if (change.harm() == pb::Risk::DESTROYS_DATA && std::ranges::none_of(policy_.may_destroy, allows)) {
        return Obstacle{
            reason::kNeedsConsent,
            fmt::format("This would destroy data. To allow it, annotate the object with kedge/allow-destroy: {}",
                        change.path())};
      }
    }
    // All that the last settling rested on is the same, so it is kedge that has changed its mind.
    const auto& settled = findings_.settled();
    if (findings_.present() && !object_.state.resumed() && is_same_manifest() &&
        settled.upgrade_seq() != pass_.world.state.head().upgrade_seq() &&
        settled.write() == pass_.last_intent().number() && settled.resolved() == resolved_digest() &&
        settled.live() == live_digest()) {
      return Obstacle{reason::kUpgradeHeld,
                      "Neither the manifest nor the resource has changed, but this version of kedge or of the kind "
                      "would write to it. See `kedge plan`, and allow it with `kedge resume`"};
    }
    return std::nullopt;
  }

  void send(std::vector<pb::Intent> intents, bool creates) {
    if (creates) pass_.decision.changes.assign(intents.front().changes().begin(), intents.front().changes().end());
    auto obstacle = awaited_consent();
    // A move needs its new parent as much as a create does.
    if (!obstacle) obstacle = awaited_dependency(pass_.world, object_, intents.front().purpose() != pb::Intent::UPDATE);
    obstacle ? pass_.write_after(*obstacle, std::move(intents)) : pass_.write(std::move(intents));
  }

  void observe() {
    const auto fields = drifted_fields();
    pass_.report(reason::kDrifted, fmt::format("It is only observed, and differs in {}", fmt::join(fields, ", ")),
                 true);
    pass_.rest();
  }

  void settle() {
    if (writes()) findings_.set_managed(true);
    auto& settled = *findings_.mutable_settled();
    settled.set_manifest(object_.state.manifest());
    settled.set_resolved(resolved_digest());
    settled.set_live(live_digest());
    settled.set_write(pass_.last_intent().number());
    settled.set_upgrade_seq(pass_.world.state.head().upgrade_seq());

    const auto& readiness = kind_.file().readiness();
    const auto& resource = pass_.sighting().resource;
    const auto state = text_at(resource, readiness.api());
    if (readiness.api().empty() || std::ranges::count(readiness.ready(), state) > 0) {
      pass_.report(reason::kUpToDate, "The resource is up to date");
      pass_.rest();
    } else if (std::ranges::count(readiness.failed(), state) > 0) {
      const auto why = text_at(resource, readiness.failure_message());
      pass_.block({reason::kUpdateFailed, fmt::format("The resource is {}{}{}", state, why.empty() ? "" : ": ", why)});
    } else {
      pass_.report(reason::kUpdating, fmt::format("The resource's {} is {}", readiness.api(), quote(state)));
      pass_.watch();
    }
  }

  Pass& pass_;
  const Object& object_;
  const Kind& kind_;
  pb::Findings& findings_;
  const Policy& policy_;
  json::object desired_;
  Diff creation_;
  Search search_;
};

// A Namespace or a Secret stands for nothing in the cloud.
Decision decide_local(const World& world, const Object& object, std::int64_t now_ms) {
  Decision decision{.findings = object.state.findings(), .steps = {Wait{}}};
  if (!is_deleting(object.state)) {
    set_status(decision.findings, object.state, reason::kUpToDate, "It is stored", false, now_ms);
  } else if (object.key.kind == kNamespaceKind && !world.state.linked(Link::kRefers, object.state.key()).empty()) {
    // Its annotations still apply to them: its deletion policy, for one.
    set_status(decision.findings, object.state, reason::kDeleting, "Waiting for its objects to be deleted", false,
               now_ms);
  } else {
    decision.steps = {Remove{"it stood for no resource"}};
  }
  return decision;
}

}  // namespace

Decision decide(const World& world, const Object& object, std::int64_t now_ms) {
  if (!object.kind) return decide_local(world, object, now_ms);
  Pass pass(world, object, now_ms);
  is_deleting(object.state) ? decide_deletion(pass) : Convergence(pass).run();
  return std::move(pass.decision);
}

}  // namespace kedge
