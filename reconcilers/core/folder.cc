#include "reconcilers/core/folder.h"

#include <fmt/format.h>

#include <algorithm>

#include "reconcilers/core/deletion.h"
#include "reconcilers/core/family.h"
#include "reconcilers/core/reasons.h"
#include "reconcilers/core/restore.h"
#include "reconcilers/core/seal.h"
#include "reconcilers/schema/annotations.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

using Hold = Leftover::Hold;

// The path of one field was consent to something less.
bool may_be_destroyed(const World& world, const Object& object) {
  return std::ranges::count(policy_of(world, object).may_destroy, "spec") > 0;
}

bool has_same_manifest(const World& world, const pb::ObjectState& stored, const FolderEntry& entry, const Seal& seal) {
  if (stored.manifest() == entry.body_hash) return true;
  const auto object = load_object(world, stored);
  auto sealed = entry.manifest;
  Problems problems;
  seal_manifest(sealed, object, seal, problems);
  return !problems.has_error() && canonical(sealed.content) == canonical(object.manifest);
}

bool is_due(const World& world, const pb::ObjectState& stored, const std::string& folder, const FolderEntry& entry,
            const Seal& seal) {
  if (is_deleting(stored)) {
    // It is applied once it is gone, unless the cloud refuses the deletion: then a change calls that off.
    const auto& status = stored.findings().status();
    return status.lasting() && status.reason() != reason::kPaused && !stored.abandon() &&
           !has_same_manifest(world, stored, entry, seal);
  }
  return stored.source().folder() != folder || stored.source().file() != entry.file ||
         (stored.from_dump() && !entry.manifest.provenance.is_dump) || !has_same_manifest(world, stored, entry, seal) ||
         has_lost_secrets(world.state, stored);
}

// An apply by hand takes an object out of its folder, unless it is the one that gives consent to a prune.
bool is_of_folder(const World& world, const pb::ObjectState& object, const std::string& folder,
                  const FolderMemory& memory) {
  if (object.has_source()) return object.source().folder() == folder;
  return memory.leftovers.contains(object.key()) && may_be_destroyed(world, load_object(world, object));
}

std::string recreate_of(const Manifest& manifest) {
  return text_in(find(manifest.content, "metadata.annotations"), annotation::kRecreate);
}

bool stand_for_like_things(const Kind* a, const Kind* b) {
  if (!a || !b) return false;
  if (a->is_grant() || b->is_grant()) return a->is_grant() && b->is_grant();
  return a->api().host() == b->api().host() && a->api().name() == b->api().name();
}

// A new object that refers to a missing one may not yet know its resource, as after a move to another namespace that
// left a reference behind. It could never take over from the object that it was meant to replace, which would be
// pruned.
void refuse_lost_heirs(const World& world, const FolderChanges& changes, const FolderMemory& memory, Admission& trial) {
  std::map<const Kind*, std::string> leaving;
  for (const auto& key : changes.gone) {
    if (!memory.leftovers.contains(key)) leaving.emplace(world.catalog.find(Key::parse(key).kind), key);
  }
  std::map<std::string, Verdict*> verdicts;
  for (auto& verdict : trial.verdicts) verdicts[verdict.key.text()] = &verdict;
  const auto is_missing = [&](const std::string& target) {
    const auto kind = target.substr(0, target.find('/'));
    if (kind != kProviderConfigKind && !world.catalog.find(kind)) return false;
    const auto verdict = verdicts.find(target);
    return verdict == verdicts.end() ? !world.state.object(target)
                                     : verdict->second->result == Verdict::Result::kHandedOver;
  };
  for (const auto& bytes : trial.events.bytes()) {
    const auto event = PackedEvents::unpack(bytes);
    auto& verdict = *verdicts.at(event.key());
    const auto& applied = event.applied();
    if (verdict.result != Verdict::Result::kCreated || !applied.claims().empty()) continue;
    const auto missing = std::ranges::find_if(applied.references(), is_missing);
    if (missing == applied.references().end()) continue;
    for (const auto& [kind, key] : leaving) {
      if (!stand_for_like_things(kind, world.catalog.find(verdict.key.kind))) continue;
      verdict.problems.error(
          "", fmt::format("{} does not exist, so kedge cannot tell whether this replaces {}, which has left the "
                          "folder; correct the reference, or make the two changes one after the other",
                          title_of(*missing), title_of(key)));
      break;
    }
  }
}

// Only admission knows which resource a new object stands for, so it is asked what it would make of all that has gone.
void find_heirs(const World& world, FolderChanges& changes, const FolderMemory& memory, const Seal& seal,
                std::int64_t now_ms) {
  auto trial = changes.submission;
  for (const auto& key : changes.gone) {
    if (auto parsed = Key::parse(key); !is_local_kind(parsed.kind)) trial.deletions.push_back(std::move(parsed));
  }
  if (trial.deletions.empty()) return;
  auto admission = admit(world, std::move(trial), seal, now_ms);
  for (const auto& verdict : admission.verdicts) {
    if (verdict.result != Verdict::Result::kHandedOver) continue;
    changes.submission.deletions.push_back(verdict.key);
    changes.gone.erase(verdict.key.text());
  }
  if (!admission.is_refused()) refuse_lost_heirs(world, changes, memory, admission);
  if (admission.is_refused()) changes.refusal = std::move(admission.verdicts);
}

class Pruner {
 public:
  Pruner(const World& world, const FolderChanges& changes, const std::set<std::string>& consented,
         const FolderMemory& before)
      : world_(world), changes_(changes), consented_(consented), before_(before) {}

  void hold_all(const std::string& why) {
    for (const auto& key : changes_.gone) hold(key, Hold::kNoPruning, why);
  }

  // A deletion cannot be taken back, so none is stored that could not go ahead.
  void hold_precious_and_paused() {
    for (const auto& key : changes_.gone) {
      const auto object = *load_object(world_, key);
      const auto why = why_precious(world_, object);
      if (consented_.contains(key)) continue;
      if (why && !may_be_destroyed(world_, object)) {
        hold_with_parts(key, fmt::format("it {}", *why));
      } else if (policy_of(world_, object).mode == Mode::kPaused) {
        hold(key, Hold::kOwn, "it is paused");
      }
    }
  }

  // Whatever stays keeps what it refers to.
  void hold_needed() {
    for (std::vector<std::string> open(changes_.gone.begin(), changes_.gone.end()); !open.empty();) {
      const auto object = *world_.state.object(open.back());
      open.pop_back();
      const bool is_namespace = Key::parse(object.key()).kind == kNamespaceKind;
      if (!goes(object.key()) || (consented_.contains(object.key()) && !is_namespace)) continue;
      // A claim that it shares with its like does not make it needed.
      const auto* kind = world_.catalog.find(Key::parse(object.key()).kind);
      const auto referrers = kind && !kind->has_resource() ? world_.state.linked(Link::kRefers, object.key())
                                                           : referrers_of(world_.state, object);
      const auto staying = std::ranges::find_if(
          referrers, [&](const std::string& key) { return !goes(key) && !is_deleting(*world_.state.object(key)); });
      if (staying == referrers.end()) continue;
      hold(object.key(), Hold::kOwn, title_of(*staying) + (is_namespace ? " is still in it" : " still refers to it"));
      for (auto& key : referred_to_by(world_.state, object)) {
        if (goes(key)) open.push_back(std::move(key));
      }
    }
  }

  void hold_mass(int percent, std::size_t pruned) {
    std::vector<std::string> counted;
    for (const auto& key : changes_.gone) {
      const auto* earlier = earlier_of(key);
      const bool has_long_waited = earlier && earlier->hold == Hold::kOwn && !goes(key);
      if (!consented_.contains(key) && !has_long_waited) counted.push_back(key);
    }
    const auto whole = changes_.objects_before + pruned;
    const auto allowed = percent == 0 ? 0 : std::max<std::size_t>(1, whole * percent / 100);
    const auto why = fmt::format("{} of {} objects left the folder within a day, which is more than {}%",
                                 counted.size() + pruned, whole, percent);
    for (const auto& key : counted) {
      // Neither time nor a folder that grows stands in for consent.
      if (const auto* earlier = earlier_of(key); earlier && earlier->hold == Hold::kMass) {
        leftovers[key] = *earlier;
      } else if (counted.size() + pruned > allowed) {
        hold(key, Hold::kMass, goes(key) ? why : fmt::format("{}, and {}", leftovers.at(key).why, why));
      }
    }
  }

  // Which resource a manifest that is left out stands for is not known.
  void hold_if_partial() {
    for (const auto& key : changes_.gone) {
      if (changes_.is_partial && goes(key) && !consented_.contains(key))
        hold(key, Hold::kOwn, "a manifest that is left out may stand for its resource");
    }
  }

  bool goes(const std::string& key) const { return changes_.gone.contains(key) && !leftovers.contains(key); }

  std::map<std::string, Leftover> leftovers;

 private:
  const Leftover* earlier_of(const std::string& key) const {
    const auto found = before_.leftovers.find(key);
    return found == before_.leftovers.end() ? nullptr : &found->second;
  }

  void hold(const std::string& key, Hold sort, std::string why) {
    const auto* earlier = earlier_of(key);
    // A spell without --prune does not end the wait for consent.
    if (sort == Hold::kNoPruning && earlier && earlier->hold == Hold::kMass) {
      leftovers[key] = *earlier;
    } else {
      leftovers[key] = {sort, std::move(why), earlier ? earlier->file : world_.state.object(key)->source().file()};
    }
  }

  // A database that stays is of no use without the users and grants that left the folder with it.
  void hold_with_parts(const std::string& whole, std::string why) {
    hold(whole, Hold::kOwn, std::move(why));
    for (std::vector<std::string> open = {whole}; !open.empty();) {
      const auto object = *world_.state.object(open.back());
      open.pop_back();
      for (auto& key : referrers_of(world_.state, object)) {
        if (!goes(key) || consented_.contains(key)) continue;
        hold(key, Hold::kOwn, fmt::format("it goes with {}", title_of(whole)));
        open.push_back(std::move(key));
      }
    }
  }

  const World& world_;
  const FolderChanges& changes_;
  const std::set<std::string>& consented_;
  const FolderMemory& before_;
};

}  // namespace

std::string body_hash_of(Manifest manifest, const Seal& seal) {
  Problems problems;
  seal_manifest(manifest, std::nullopt, seal, problems);
  return digest(to_text(manifest.content));
}

FolderChanges changes_for(const World& world, const pb::Source& origin, std::vector<FolderEntry> entries,
                          const std::set<std::string>& left_out, const FolderMemory& memory, const Seal& seal,
                          std::int64_t now_ms) {
  FolderChanges changes{.is_partial = !left_out.empty()};
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < entries.size(); ++i) places[entries[i].manifest.key.text()] = i;
  std::vector<bool> is_stored(entries.size());
  std::vector<bool> differs(entries.size(), true);
  world.state.objects("", [&](const pb::ObjectState& object) {
    const auto place = places.find(object.key());
    if (place != places.end()) {
      is_stored[place->second] = true;
      differs[place->second] = is_due(world, object, origin.folder(), entries[place->second], seal);
    }
    if (is_deleting(object) || !is_of_folder(world, object, origin.folder(), memory)) return;
    ++changes.objects_before;
    if (place == places.end() && !left_out.contains(object.key())) changes.gone.insert(object.key());
  });
  for (const auto& deleted : memory.deleted) {
    if (left_out.contains(deleted.first) && !places.contains(deleted.first)) changes.deleted.insert(deleted);
  }

  bool has_new = false;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    auto& entry = entries[i];
    const auto key = entry.manifest.key.text();
    const auto deleted = memory.deleted.find(key);
    if (deleted != memory.deleted.end() && (!is_stored[i] || is_deleting(*world.state.object(key)))) {
      if (const auto recreate = recreate_of(entry.manifest); recreate.empty() || recreate == deleted->second) {
        changes.deleted.insert(*deleted);
        if (!is_stored[i]) continue;
      }
    }
    if (!differs[i]) continue;
    has_new = has_new || !is_stored[i];
    (changes.submission.sources[key] = origin).set_file(entry.file);
    changes.submission.manifests.push_back(std::move(entry.manifest));
    changes.entries.push_back(i);
  }
  if (has_new) find_heirs(world, changes, memory, seal, now_ms);
  changes.submission.only_hand_over = true;
  return changes;
}

Pruning decide_pruning(const World& world, const FolderChanges& changes, const PruneRules& rules,
                       const std::set<std::string>& consented, FolderMemory memory, std::int64_t now_ms) {
  std::erase_if(memory.pruned, [&](const auto& round) { return round.first + kPruneWindowMs <= now_ms; });
  std::size_t pruned = 0;
  for (const auto& [time_ms, count] : memory.pruned) pruned += count;

  Pruner pruner(world, changes, consented, memory);
  if (rules.enabled && world.settings.mode() != "observe") {
    pruner.hold_precious_and_paused();
    pruner.hold_needed();
    pruner.hold_mass(rules.percent, pruned);
    pruner.hold_if_partial();
    pruner.hold_needed();
  } else {
    pruner.hold_all(rules.enabled ? "the daemon only observes" : "the daemon runs without --prune");
  }
  std::vector<std::string> deletions;
  for (const auto& key : changes.gone) {
    if (!pruner.goes(key)) continue;
    deletions.push_back(key);
    if (!consented.contains(key)) ++memory.pruned[now_ms];
  }
  memory.leftovers = std::move(pruner.leftovers);
  memory.deleted = changes.deleted;
  return {std::move(deletions), std::move(memory)};
}

}  // namespace kedge
