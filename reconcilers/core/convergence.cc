#include "reconcilers/core/convergence.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "reconcilers/core/consent.h"
#include "reconcilers/core/mode.h"
#include "reconcilers/core/ownership.h"
#include "reconcilers/core/pause.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/core/resolve.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/core/status.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

// In place of a field, for drift in which the whole resource went.
constexpr std::string_view kWholeResource = "(resource)";

class Convergence {
 public:
  explicit Convergence(Pass& pass)
      : pass_(pass),
        context_(pass.context),
        object_(pass.object),
        kind_(pass.kind),
        findings_(pass.findings()),
        policy_(pass.policy) {}

  void run() {
    if (policy_.mode == Mode::kPaused) return pause();
    if (pass_.follow_write()) return;
    auto obstacle = work_out_desired();
    if (!obstacle) obstacle = claim();
    if (obstacle) return stuck(*obstacle);
    // An obligation does not wait for the back-off of some other write.
    if (context_.obligations.empty() && pass_.back_off()) return;
    if (pass_.look(search_) && !is_read_too_early()) return;
    pass_.sighting().result == Sighting::Result::kPresent ? present() : absent();
  }

 private:
  // Some services answer 400 or 403 about what lies in a parent that is still being made. That is no failure, and the
  // create that `absent` foresees is not sent before the parent is ready and a read has succeeded.
  bool is_read_too_early() {
    const auto& sighting = pass_.sighting();
    if (sighting.result != Sighting::Result::kUnknown || findings_.seen() || findings_.create_sent() ||
        policy_.mode != Mode::kEnforce)
      return false;
    const auto awaited = awaited_dependency(pass_.world, object_, true);
    if (!awaited || awaited->lasting || !sighting.fault.is_lasting(sighting.failures) || parent_path(kind_) == "spec")
      return false;
    pass_.decision.steps.clear();
    pass_.decision.blocked = false;
    return true;
  }

  bool writes() const { return policy_.mode != Mode::kObserve; }
  const json::object& live() const { return pass_.sighting().resource; }

  // The end of a message, if an earlier run owes the resource what this one may not do.
  std::string left_undone() const {
    if (context_.obligations.empty() || !only_observes(pass_.world.settings)) return {};
    return fmt::format(". Left undone: {}", fmt::join(context_.obligations, ", "));
  }

  void pause() {
    if (holds_still(pass_)) return;
    pass_.report(reason::kPaused, "It is paused: kedge neither reads nor writes its resource");
    pass_.then(Wait{});
  }

  // The manifest cannot be worked out, but what kedge owes the resource does not depend on it.
  void stuck(const Obstacle& obstacle) {
    if (const auto pinned = Identity::parse(kind_, findings_.name()); pinned && !context_.obligations.empty()) {
      context_.identity = *pinned;
      context_.desired.clear();
      if (pass_.look({.places = {*pinned}})) return;
      if (pass_.sighting().result == Sighting::Result::kPresent && oblige(nullptr)) return;
    }
    pass_.block(obstacle);
  }

  std::optional<Obstacle> work_out_desired() {
    const auto wanted = identify(pass_.world, object_, policy_);
    if (!wanted) return wanted.error();
    if (auto obstacle = check_pin(object_, *wanted)) return obstacle;
    if (auto obstacle = check_fence(pass_.world, object_, *wanted)) return obstacle;
    auto resolved = resolve(pass_.world, object_, *wanted);
    if (!resolved) return resolved.error();
    resolved_ = std::move(*resolved);
    const auto pinned = std::exchange(context_.identity, *wanted);
    context_.desired = std::move(resolved_.desired);
    if (!kind_.api().unique_by().empty()) creation_ = compare(context_, context_.desired, nullptr, {});
    const bool is_fixed = is_pinned(object_.state) || findings_.create_sent();
    search_ = search_for(kind_, is_fixed && !pinned.name.empty() ? &pinned : nullptr, *wanted, creation_.resource);
    if (std::ranges::count(policy_.ignored, parent_path(kind_)) > 0) search_.places = {search_.places.back()};
    context_.identity = search_.places.front();
    if (!is_fixed) findings_.set_name(wanted->name);
    findings_.set_unique(search_.unique.empty() ? "" : to_text(search_.unique));
    return check_fence(pass_.world, object_, search_.places.back());
  }

  // Admission sees most rivals. These are the ones whose names came out later.
  std::optional<Obstacle> claim() {
    const auto claims = claims_of(object_, context_.identity, creation_.resource);
    if (std::ranges::equal(claims, findings_.claims())) return std::nullopt;
    for (const auto& claim : claims) {
      for (const auto& key : pass_.world.state.linked(Link::kClaims, claim)) {
        const auto rival = key == object_.state.key() ? nullptr : pass_.world.state.object(key);
        if (!rival || std::ranges::count(rival->findings().claims(), claim) == 0) continue;
        // The server gave us that id, so the resource to which it gave it before is gone.
        if (kind_.api().server_id() && !find(object_.manifest, "spec.resourceID") &&
            std::ranges::count(rival->claims(), claim) == 0)
          continue;
        if (!is_pinned(object_.state)) findings_.clear_claims();
        return Obstacle{reason::kManagementConflict,
                        fmt::format("{} already stands for {}", title_of(key), context_.identity.name)};
      }
    }
    findings_.mutable_claims()->Assign(claims.begin(), claims.end());
    return std::nullopt;
  }

  void absent() {
    const bool vanished = findings_.seen();
    // Obligations go with a resource that has been read. Those of a create stay, since it may yet land or show.
    if (findings_.present()) context_.obligations.clear();
    findings_.set_present(false);
    findings_.set_usable(false);
    findings_.mutable_status()->clear_fields();
    set_drift(findings_, vanished || !writes() ? Paths{std::string(kWholeResource)} : Paths{}, pass_.now_ms);
    if (pass_.back_off()) return;
    creation_ = compare(context_, context_.desired, nullptr, {});
    if (const auto obstacle = why_not_created()) return pass_.block(*obstacle);
    if (kind_.api().server_id()) {
      context_.identity.parameters.insert_or_assign("id", std::string(kUnknownId));
      context_.identity = Identity::of(kind_, context_.identity.parameters);
    } else {
      findings_.set_name(context_.identity.name);
    }
    findings_.set_imported(false);
    take_in(creation_);
    auto intents = pass_.family.create(context_, creation_);
    if (!intents) return pass_.block(intents.error());
    if (object_.state.made_secret() == kLostSecret && intents->front().http().body().contains(kLostSecret)) {
      return pass_.block({reason::kSecretLost,
                          "The root password that kedge made up for it was lost in a restore without secrets; for a "
                          "new one, delete the object with --abandon and apply it again"});
    }
    for (auto& intent : *intents) {
      intent.set_cause(vanished ? pb::DRIFT : pb::APPLY);
      for (auto& change : *intent.mutable_changes()) change.set_cause(intent.cause());
      std::ranges::copy(intent.changes(), std::back_inserter(pass_.decision.changes));
    }
    auto obstacle = awaited_dependency(pass_.world, object_, true);
    if (!obstacle) obstacle = resolved_.pending ? resolved_.pending : resolved_.for_create;
    obstacle ? pass_.write_after(*obstacle, std::move(*intents)) : pass_.write(std::move(*intents));
  }

  std::optional<Obstacle> why_not_created() const {
    const auto& name = context_.identity.name;
    if (policy_.mode != Mode::kEnforce) {
      const auto* whose = own_mode(pass_.world, object_) == Mode::kEnforce ? "the daemon's mode" : "this kedge/mode";
      return Obstacle{reason::kNotFound, fmt::format("{} does not exist, and in {} it is not created", name, whose)};
    }
    if (kind_.api().server_id() && find(object_.manifest, "spec.resourceID")) {
      return Obstacle{reason::kNotFound,
                      name + " does not exist, and only the server can pick its id; leave out spec.resourceID"};
    }
    if (resolved_.for_create && resolved_.for_create->lasting) return resolved_.for_create;
    if (auto obstacle = refusal(creation_)) return obstacle;
    return awaited_consent_to_create(pass_);
  }

  // The resource may have been found by its fields, under another id than the manifest would give it.
  std::optional<Obstacle> take_its_id() {
    const auto& found = pass_.sighting().identity;
    if (found.parameters.at("id") == context_.identity.parameters.at("id")) return std::nullopt;
    if (needs_move(kind_, found, context_.identity) ? !is_pinned(object_.state)
                                                    : find(object_.manifest, "spec.resourceID") != nullptr) {
      return Obstacle{reason::kManagementConflict,
                      found.name + " is in its way; to take that over, set spec.resourceID to its id"};
    }
    context_.identity.parameters["id"] = found.parameters.at("id");
    context_.identity = Identity::of(kind_, context_.identity.parameters);
    return claim();
  }

  void present() {
    if (const auto obstacle = resolved_.pending ? resolved_.pending : take_its_id()) return stuck(*obstacle);
    const auto ownership = current_ownership();
    auto found = compare(context_, context_.desired, &live(), ownership);
    if (pass_.look_up_numbers()) return;
    note_presence(found);
    give_causes(pass_, ownership, found);
    take_in(found);
    Intents intents;
    if (needs_move(kind_, pass_.sighting().identity, context_.identity) &&
        std::ranges::count(policy_.ignored, parent_path(kind_)) == 0) {
      intents.push_back(move());
    }
    for (const auto& difference : found.differences) pass_.decision.changes.push_back(difference.change);
    set_drift(findings_, drifted_fields(), pass_.now_ms);

    if (pass_.decision.changes.empty()) {
      if (!oblige(&found)) settle(found);
    } else if (writes()) {
      update(found, std::move(intents));
    } else {
      pass_.report(
          reason::kDrifted,
          fmt::format("It is only observed, and differs in {}{}", fmt::join(drifted_fields(), ", "), left_undone()),
          true);
      pass_.rest();
    }
  }

  void update(const Diff& found, Intents intents) {
    const auto refused = refusal(found);
    auto updates = refused                     ? std::unexpected(*refused)
                   : found.differences.empty() ? Intents()
                                               : pass_.family.update(context_, live(), found);
    if (updates) std::ranges::move(*updates, std::back_inserter(intents));
    if (updates && intents.empty())
      updates = std::unexpected(Obstacle{reason::kUpdating, "Waiting until it can be changed", false});
    auto hold = updates ? awaited_consent(pass_, found) : updates.error();
    if (hold && hold->reason == reason::kUpgradeHeld) findings_.mutable_settled()->set_live(settling_of(pass_).live());
    // A move needs its new parent as much as a create does.
    if (!hold) hold = awaited_dependency(pass_.world, object_, intents.front().purpose() == pb::Intent::MOVE);
    if (oblige(hold || pass_.is_futile(intents.front()) ? nullptr : &found)) return;
    if (!updates) return pass_.block(*hold);
    for (auto& intent : intents) set_cause(intent);
    hold ? pass_.write_after(*hold, std::move(intents)) : pass_.write(std::move(intents));
  }

  // Where causes are mixed, a person's change is the one that led to the write.
  void set_cause(pb::Intent& intent) const {
    const auto least = [](const auto& changes) {
      return std::ranges::min(changes | std::views::transform(&pb::Change::cause));
    };
    const auto& all = pass_.decision.changes;
    intent.set_cause(!intent.changes().empty() ? least(intent.changes())
                     : !all.empty()            ? least(all)
                                               : pass_.last_intent().cause());
  }

  // Returns whether it has ended the decision with a write.
  bool oblige(const Diff* found) {
    if (context_.obligations.empty() || !writes()) return false;
    auto intents = pass_.family.oblige(context_, live(), found);
    if (intents.empty()) return false;
    for (auto& intent : intents) set_cause(intent);
    pass_.write(std::move(intents));
    return true;
  }

  Ownership current_ownership() const {
    auto ownership = ownership_of(object_.state, findings_, policy_);
    if (pass_.last.result != Outcome::Result::kLanded) return ownership;
    for (const auto& change : pass_.last_intent().changes()) {
      if (change.to() == "null") ownership.cleared.insert(change.path());
    }
    return ownership;
  }

  void note_presence(const Diff& found) {
    const auto& identity = pass_.sighting().identity;
    findings_.set_name(identity.name);
    findings_.set_seen(true);
    findings_.set_present(true);
    findings_.set_recreate_spent(policy_.recreate);
    const auto& readiness = kind_.file().readiness();
    findings_.set_usable(readiness.api().empty() ||
                         std::ranges::count(readiness.ready(), text_at(live(), readiness.api())) > 0);
    if (findings_.create_sent() && !findings_.managed()) {
      // A create that got no answer did not make a resource that differs in what cannot change.
      findings_.set_managed(!refusal(found));
      findings_.set_create_sent(findings_.managed());
      if (!findings_.managed()) context_.obligations.clear();
    }
    auto fields = status_fields(kind_, identity, live());
    pass_.family.status(context_, live(), fields);
    unversion_links(object_, fields);
    findings_.mutable_status()->set_fields(fields.empty() ? "" : to_text(fields));
    findings_.clear_connection();
    if (!find(object_.manifest, "spec.writeConnectionSecretToRef")) return;
    auto connection = pass_.family.connection(context_, live());
    if (findings_.create_sent() && findings_.password_sent()) connection["password"] = object_.state.made_secret();
    findings_.set_connection(canonical(connection));
  }

  // An observer owns nothing that it did not own before.
  void take_in(const Diff& found) {
    if (!writes()) return;
    auto owned = found.owned;
    // A field that the manifest has dropped may yet be set by a write that got no answer, or be missing from a stale
    // read.
    if (pass_.doubt() || pass_.may_be_behind()) owned.merge(ownership_of(object_.state, findings_, policy_).owned);
    keep_ownership(findings_, owned, found.values);
    findings_.set_applied_seq(object_.state.applied_seq());
    findings_.set_imported(false);
  }

  pb::Intent move() {
    auto intent = move_intent(context_, pass_.sighting().identity);
    intent.mutable_changes(0)->set_cause(
        findings_.settled().manifest() == object_.state.manifest() || !writes() ? pb::DRIFT : pb::APPLY);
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

  static std::optional<Obstacle> refusal(const Diff& found) {
    std::vector<std::string> messages;
    for (const auto& difference : found.differences) {
      if (!difference.refusal.empty()) messages.push_back(difference.change.path() + " " + difference.refusal);
    }
    if (messages.empty()) return std::nullopt;
    return Obstacle{reason::kUpdateFailed, fmt::to_string(fmt::join(messages, ". "))};
  }

  void settle(const Diff& found) {
    if (writes()) findings_.set_managed(true);
    const auto& readiness = kind_.file().readiness();
    const auto state = text_at(live(), readiness.api());
    const bool is_obliged = writes() && !context_.obligations.empty();
    if (!is_obliged && (findings_.usable() || findings_.has_settled()))
      *findings_.mutable_settled() = settling_of(pass_);
    if (std::ranges::count(readiness.failed(), state) > 0) {
      const auto why = text_at(live(), readiness.failure_message());
      pass_.block({reason::kUpdateFailed, fmt::format("The resource is {}{}{}", state, why.empty() ? "" : ": ", why)});
    } else if (const auto undone = left_undone(); !undone.empty()) {
      pass_.report(reason::kDrifted, "It is only observed" + undone, true);
      pass_.rest();
    } else if (is_obliged || !findings_.usable()) {
      pass_.report(reason::kUpdating, is_obliged
                                          ? fmt::format("Still to do: {}", fmt::join(context_.obligations, ", "))
                                          : fmt::format("The resource's {} is {}", readiness.api(), quote(state)));
      pass_.watch();
    } else {
      const auto note = fmt::format("; {} has changed or gone since the create, and only a create sends it",
                                    fmt::join(found.spent, ", "));
      const bool lacks_password = findings_.password_sent() && object_.state.made_secret() == kLostSecret;
      pass_.report(
          reason::kUpToDate,
          "The resource is up to date" + (found.spent.empty() ? "" : note) +
              (lacks_password ? "; the root password that kedge made up was lost in a restore without secrets" : ""));
      pass_.rest();
    }
  }

  Pass& pass_;
  Context& context_;
  const Object& object_;
  const Kind& kind_;
  pb::Findings& findings_;
  const Policy& policy_;
  Resolved resolved_;
  Diff creation_;
  Search search_;
};

}  // namespace

void decide_convergence(Pass& pass) { Convergence(pass).run(); }

}  // namespace kedge
