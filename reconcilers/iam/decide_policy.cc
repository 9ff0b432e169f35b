#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "reconcilers/core/fold.h"
#include "reconcilers/core/mode.h"
#include "reconcilers/core/pass.h"
#include "reconcilers/core/requests.h"
#include "reconcilers/iam/grants.h"
#include "reconcilers/iam/iam.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Stance = Wish::Stance;

// A service account that was made a moment ago is refused as unknown for a minute or so.
constexpr std::int64_t kNewAccountRetryMs = 5'000;
constexpr std::int64_t kNewAccountTries = 24;

struct Wisher {
  SharedObject shared;
  const pb::ObjectState& state;
  std::string space;
  Wish wish;

  pb::Cause cause() const {
    if (is_deleting(state)) return pb::DELETION;
    return state.findings().settled().manifest() == state.manifest() ? pb::DRIFT : pb::APPLY;
  }
};

class PolicyFamily : public Family {
  void look(Context& context, const Search& /*search*/, Look& look) const override {
    const auto& iam = context.kind.api().iam();
    auto policy = look.fetch({.slot = "get",
                              .url = api_url(context.kind, iam.get().path(), context.identity.parameters),
                              .method = iam.get().verb(),
                              .body = iam.get_body()});
    // Without an etag, a write would undo whatever others had done since.
    if (policy && text_at(*policy, "etag").empty()) policy = look.unknown("the answer holds no policy");
    if (policy) look.found(context.identity, std::move(*policy));
  }
  void to_view(const Context& /*context*/, json::object& /*resource*/) const override {}
};

// What one write is to do. It serves one namespace, since each may act as another service account.
struct Edit {
  std::string space;
  Grants added;
  Grants removed;
  std::optional<json::array> audit_configs;
  std::vector<Difference> differences;
  std::uint64_t apply_seq = 0;  // the latest among the objects that it serves

  void add(pb::Change change, const Wisher& wisher) {
    differences.push_back({std::move(change)});
    apply_seq = std::max(apply_seq, wisher.state.apply_seq());
  }
};

class PolicyPass {
 public:
  PolicyPass(Pass& pass, std::vector<Wisher> wishers)
      : pass_(pass), notes_(pass.context.notes), wishers_(std::move(wishers)), standing_(Standing::of(notes_)) {}

  void run() {
    std::set<std::string> spaces;
    for (const auto& wisher : wishers_) {
      if (wisher.wish.stance != Stance::kHolds) spaces.insert(wisher.space);
    }
    if (spaces.empty()) return pass_.then(Wait{});
    choose_reader(spaces);
    if (pass_.last.result == Outcome::Result::kFailed && pass_.last.fault.sort == Fault::Sort::kDenied) {
      put(notes_, std::array<std::string, 2>{"denied", pass_.last_intent().label()}, pass_.last.seq);
    }
    const bool was_refused =
        pass_.last.result == Outcome::Result::kFailed && pass_.last.fault.sort == Fault::Sort::kInvalid;
    if (was_refused) blame();
    if (!pass_.follow_write() && (was_refused || !pass_.back_off())) read_and_write();
    standing_.put_in(notes_);
  }

 private:
  // Any of them may read for all. While reads fail, they take turns.
  void choose_reader(const std::set<std::string>& spaces) {
    const auto* last = reading_in(pass_.object.state, "get");
    auto reader = spaces.find(text_at(notes_, "reader"));
    if (reader == spaces.end()) reader = spaces.begin();
    const auto* blamed = find(notes_, "readBlamed");
    if (last && last->reply().status() == 403 && spaces.size() > 1 &&
        (!blamed || blamed->to_number<std::uint64_t>() != last->seq())) {
      notes_["readBlamed"] = last->seq();
      if (++reader == spaces.end()) reader = spaces.begin();
    }
    notes_["reader"] = pass_.decision.space = *reader;
  }

  void read_and_write() {
    const bool is_open = pass_.look({.places = {pass_.context.identity}});
    const auto result = pass_.sighting().result;
    if (is_open && !(pass_.decision.blocked && pass_.findings().status().reason() == reason::kUpdateFailed)) return;
    // An object lets go of a grant that is not there, so a write that got no answer must not add it afterwards.
    const auto is_new = [&](const Wisher& wisher) { return wisher.wish.since_seq > standing_.served_seq; };
    if (!is_open && std::ranges::any_of(wishers_, is_new) && pass_.outwait_doubt()) return;
    for (const auto& wisher : wishers_) standing_.served_seq = std::max(standing_.served_seq, wisher.wish.since_seq);
    pass_.findings().set_present(result == Sighting::Result::kPresent);
    standing_.upgrade_seq = pass_.world.state.head().upgrade_seq();
    standing_.missing = standing_.surplus = {};
    if (is_open) return;
    if (result == Sighting::Result::kAbsent) {
      // What a reference by `external` names may be about to exist.
      pass_.report(reason::kNotFound, pass_.context.identity.name + " does not exist", pass_.sighting().failures >= 4);
      pass_.decision.blocked = true;
      return pass_.sighting().failures >= 16 ? pass_.rest() : pass_.watch();
    }
    standing_.seen_seq = standing_.served_seq;
    const auto& policy = pass_.sighting().resource;
    compare(policy);
    auto edit = next_edit();
    edit.differences.empty() ? settle() : write(policy, std::move(edit));
  }

  void compare(const json::object& policy) {
    const auto live = grants_in(array_of(find(policy, "bindings")));
    Grants wanted;
    Grants observed;
    for (const auto& [shared, state, space, wish] : wishers_) {
      (wish.stance == Stance::kObserves ? observed : wanted).insert(wish.grants.begin(), wish.grants.end());
      if (wish.stance != Stance::kEnforces) wanted.insert(wish.held.begin(), wish.held.end());
    }
    compare_audit_configs(array_of(find(policy, kAuditConfigs)));
    for (const auto& [shared, state, space, wish] : wishers_) {
      if (wish.stance == Stance::kHolds) continue;
      for (const auto& grant : wish.grants) {
        if (!live.contains(grant.first)) standing_.missing.insert(grant);
      }
      for (const auto& [id, grant] : wish.is_whole ? live : wish.held) {
        if (live.contains(id) && !wanted.contains(id) && !(wish.is_whole && observed.contains(id)))
          standing_.surplus.emplace(id, live.at(id));
      }
    }
    json::object still_rejected;
    for (const auto& rejection : standing_.rejected) {
      if (standing_.missing.contains(rejection.key())) still_rejected.insert(rejection);
    }
    standing_.rejected = std::move(still_rejected);
    pass_.findings().mutable_status()->set_fields(to_text(json::object{{"allBindings", bindings_of(live)}}));
  }

  void compare_audit_configs(const json::array& live) {
    standing_.audit_differs = false;
    standing_.unmet_audits.clear();
    for (const auto& wisher : wishers_) {
      const auto& wish = wisher.wish;
      if (wish.stance == Stance::kHolds || !changes_audit_configs(wisher, live)) continue;
      if (wish.audit_service.empty()) {
        standing_.audit_differs = true;
      } else {
        standing_.unmet_audits[wish.audit_id()] = audit_configs_among(live, {wish.audit_service}, true);
      }
    }
  }

  bool changes_audit_configs(const Wisher& wisher, const json::array& configs) const {
    return wisher.wish.audit_configs && audit_meaning(as_wished(wisher, configs)) != audit_meaning(configs);
  }

  // A service that an IAMAuditConfig stands for is left to it: by an IAMPolicy, and by one that is on its way out.
  json::array as_wished(const Wisher& wisher, const json::array& configs) const {
    const auto& wish = wisher.wish;
    Paths taken;
    for (const auto& other : wishers_) {
      if (!other.wish.audit_service.empty() && !is_deleting(other.state)) taken.insert(other.wish.audit_service);
    }
    if (wish.audit_service.empty()) {
      auto all = audit_configs_among(*wish.audit_configs, taken, false);
      std::ranges::copy(audit_configs_among(configs, taken, true), std::back_inserter(all));
      return all;
    }
    const auto names_it = [&](const Wisher& other) {
      return other.wish.audit_service.empty() && other.wish.audit_configs &&
             !audit_configs_among(*other.wish.audit_configs, {wish.audit_service}, true).empty();
    };
    if (is_deleting(wisher.state) && (taken.contains(wish.audit_service) || std::ranges::any_of(wishers_, names_it)))
      return configs;
    auto all = audit_configs_among(configs, {wish.audit_service}, false);
    std::ranges::copy(*wish.audit_configs, std::back_inserter(all));
    return all;
  }

  bool may_try(const std::string& id, const Wish& wish) {
    const auto* rejection = standing_.rejected.if_contains(id);
    if (!rejection || rejection->at("seq").to_number<std::uint64_t>() < wish.since_seq) return true;
    const auto retry_ms = rejection->at("retryMs").to_number<std::int64_t>();
    if (retry_ms > pass_.now_ms) retry_ms_ = std::min(retry_ms_, retry_ms);
    return retry_ms <= pass_.now_ms;
  }

  // A namespace whose account may not write goes last, so that it holds up no other.
  Edit next_edit() {
    std::set<std::pair<bool, std::string>> spaces;
    for (const auto& wisher : wishers_) {
      const auto* denied_seq = member(find(notes_, "denied"), wisher.space);
      spaces.emplace(denied_seq && denied_seq->to_number<std::uint64_t>() > wisher.wish.since_seq, wisher.space);
    }
    for (const auto& [is_denied, space] : spaces) {
      if (auto edit = edit_for(space); !edit.differences.empty()) return edit;
    }
    return {};
  }

  Edit edit_for(const std::string& space) {
    const auto* limit = find(notes_, "mostAdded");
    const auto serves = [&](const Wisher& wisher) {
      return wisher.wish.stance == Stance::kEnforces && wisher.space == space &&
             !is_unconfirmed(wisher.state, standing_.upgrade_seq);
    };
    Edit edit{space};
    for (const auto& wisher : wishers_ | std::views::filter(serves)) {
      for (const auto& [id, grant] : wisher.wish.grants) {
        const bool has_room = !limit || edit.added.size() < limit->to_number<std::size_t>();
        if (standing_.missing.contains(id) && may_try(id, wisher.wish) && has_room &&
            edit.added.emplace(id, grant).second) {
          edit.add(change_of(grant, true, wisher.cause()), wisher);
        }
      }
    }
    if (limit && !edit.added.empty()) return edit;
    for (const auto& wisher : wishers_ | std::views::filter(serves)) {
      const auto& wish = wisher.wish;
      for (const auto& [id, grant] : wish.is_whole ? standing_.surplus : wish.held) {
        if (standing_.surplus.contains(id) && !awaits_successor(grant, wish, edit) &&
            edit.removed.emplace(id, grant).second) {
          edit.add(change_of(grant, false, wisher.cause()), wisher);
        }
      }
      add_audit_configs(edit, wisher);
    }
    return edit;
  }

  // Nobody loses a role for another that the API will not give, nor a role its holder for one that the API refuses.
  bool awaits_successor(const json::object& old, const Wish& wish, const Edit& edit) const {
    return std::ranges::any_of(wish.grants, [&](const auto& entry) {
      const auto& [id, grant] = entry;
      return standing_.missing.contains(id) && !edit.added.contains(id) &&
             (grant.at("member") == old.at("member") || grant.at("role") == old.at("role"));
    });
  }

  void add_audit_configs(Edit& edit, const Wisher& wisher) const {
    if (!wisher.wish.audit_configs) return;
    const auto before = edit.audit_configs.value_or(array_of(find(pass_.sighting().resource, kAuditConfigs)));
    if (!changes_audit_configs(wisher, before)) return;
    edit.audit_configs.emplace(as_wished(wisher, before));
    pb::Change change;
    change.set_path(std::string(kAuditConfigs));
    change.set_from(to_text(before));
    change.set_to(to_text(*edit.audit_configs));
    change.set_cause(wisher.cause());
    edit.add(std::move(change), wisher);
  }

  void write(const json::object& live, Edit edit) {
    auto policy = edited(live, edit.added, edit.removed);
    if (edit.audit_configs) policy[kAuditConfigs] = *edit.audit_configs;
    auto intent = set_policy_intent(pass_.context, std::move(policy), &live, std::move(edit.differences),
                                    edit.audit_configs.has_value());
    intent.set_cause(std::ranges::min(intent.changes(), {}, &pb::Change::cause).cause());
    if (!edit.removed.empty())
      intent.add_risks(
          fmt::format("takes access away: {} grant{}", edit.removed.size(), edit.removed.size() == 1 ? "" : "s"));
    intent.set_label(edit.space);
    pass_.decision.space = edit.space;
    // A rejected grant has its own time to be tried again.
    if (!edit.added.empty() && pass_.last.fault.sort == Fault::Sort::kInvalid)
      intent.set_digest(digest(intent.digest() + std::to_string(pass_.last.seq)));
    pass_.write({std::move(intent)});
    for (auto& step : pass_.decision.steps) {
      if (auto* sent = std::get_if<pb::Intent>(&step)) sent->set_apply_seq(edit.apply_seq);
    }
  }

  void settle() {
    notes_.erase("mostAdded");
    pass_.findings().mutable_settled()->set_write(pass_.last_intent().number());
    pass_.report(reason::kUpToDate, "Nothing is left to write");
    pass_.rest();
    if (auto* wait = std::get_if<Wait>(&pass_.decision.steps.front()))
      wait->until_ms = std::min(wait->until_ms, retry_ms_);
  }

  // One wrong grant fails the whole write. It is the one that the error names; failing that, halving finds it.
  void blame() {
    const auto number = pass_.last_intent().number();
    if (const auto* done = find(notes_, "blamed"); done && done->to_number<std::uint64_t>() == number) return;
    notes_["blamed"] = number;
    const auto& message = pass_.last.fault.message;
    Grants sent;
    for (const auto& [id, grant] : standing_.missing) {
      const auto change = change_of(grant, true, pb::APPLY);
      const auto is_it = [&](const pb::Change& other) {
        return other.path() == change.path() && other.to() == change.to();
      };
      if (std::ranges::any_of(pass_.last_intent().changes(), is_it)) sent.emplace(id, grant);
    }
    const auto words = split(message, ' ');
    const auto is_named = [&](const auto& grant) {
      const auto who = text_at(grant.second, "member");
      return std::ranges::any_of(words, [&](std::string word) {
        word.erase(0, word.find_first_not_of("\"'("));
        word.erase(word.find_last_not_of("\"').,") + 1);
        return word == who || word == who.substr(who.find(':') + 1) || word == text_at(grant.second, "role");
      });
    };
    const auto named = std::ranges::count_if(sent, is_named);
    // With a bound on what is added, additions also go without removals.
    const bool had_company = std::cmp_greater(pass_.last_intent().changes_size(), sent.size());
    if (named == 0 && (sent.size() > 1 || had_company)) {
      notes_["mostAdded"] = had_company ? std::numeric_limits<std::uint32_t>::max() : sent.size() / 2;
      return;
    }
    notes_.erase("mostAdded");
    for (const auto& grant : sent) {
      if (named == 0 || is_named(grant)) reject(grant.first, grant.second);
    }
  }

  void reject(const std::string& id, const json::object& grant) {
    const auto& last = pass_.last;
    const auto* earlier = member(standing_.rejected.if_contains(id), "tries");
    const auto tries = 1 + (earlier ? earlier->to_number<std::int64_t>() : 0);
    const bool may_pass = tries <= kNewAccountTries && text_at(grant, "member").starts_with("serviceAccount:") &&
                          last.fault.message.contains("does not exist");
    standing_.rejected[id] = {
        {"message", last.fault.message},
        {"lasting", !may_pass},
        {"seq", last.seq},
        {"tries", tries},
        {"retryMs", last.time_ms + (may_pass ? kNewAccountRetryMs : last.fault.backoff_ms(0, id))}};
  }

  Pass& pass_;
  json::object& notes_;
  std::vector<Wisher> wishers_;
  Standing standing_;
  std::int64_t retry_ms_ = kNever;
};

}  // namespace

Decision decide_policy(const World& world, const Object& target, std::int64_t now_ms) {
  static const PolicyFamily kFamily;
  std::vector<Wisher> wishers;
  std::uint64_t asked_seq = 0;
  auto policy = policy_of(world, target);
  std::optional<std::int64_t> resync_ms;
  for (const auto& key : world.state.linked(Link::kRefers, target.state.key())) {
    const auto object = load_object(world, world.state.object(key));
    const auto own = policy_of(world, object);
    // The policy is read as often as the keenest of them asks.
    const auto own_ms = own.resync_ms;
    resync_ms = resync_ms.value_or(0) == 0 || own_ms == 0 ? std::max(resync_ms.value_or(0), own_ms)
                                                          : std::min(*resync_ms, own_ms);
    auto wish = Wish::of(object.state.findings());
    // A pause holds from its event on, and the object may not have been decided since.
    if (own.mode == Mode::kPaused) wish.stance = Stance::kHolds;
    if (only_observes(world.settings) && wish.stance == Stance::kEnforces) wish.stance = Stance::kObserves;
    asked_seq = std::max(asked_seq, wish.since_seq);
    wishers.push_back({object.shared, object.state, object.key.space, std::move(wish)});
  }
  if (wishers.empty())
    return {.findings = target.state.findings(), .steps = {Remove{"no object grants on it any more"}}};
  if (!target.kind) return {.findings = target.state.findings(), .steps = {Wait{}}};
  policy.resync_ms = *resync_ms;

  Pass pass(world, target, now_ms, {.family = &kFamily, .policy = policy, .asked_seq = asked_seq});
  const auto& name = target.key.name;
  pass.context.identity = Identity::parse(*target.kind, name.substr(name.find('/') + 1)).value_or(Identity());
  PolicyPass(pass, std::move(wishers)).run();
  return pass.finish();
}

}  // namespace kedge
