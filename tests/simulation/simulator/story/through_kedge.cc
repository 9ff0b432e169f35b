#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tests/simulation/simulator/story/acts.h"
#include "tests/simulation/simulator/story/asking.h"
#include "tests/simulation/simulator/story/author.h"
#include "tests/simulation/simulator/story/demands.h"
#include "tests/simulation/simulator/story/probes.h"

namespace kedge::simulator {
namespace {

using Fate = Wishes::Fate;

constexpr std::size_t kEnoughThings = 14;

Thing* pick_kept(Cast& cast, StoryDice& dice) {
  return pick_thing(cast, dice, [](const Thing& thing) { return thing.is_kept(); });
}

// A kind that can lie within something that is there already is the more likely.
const Kind& pick_kind(Cast& cast, StoryDice& dice) {
  constexpr std::size_t kCoreBoost = 12;  // The others are many, and mostly run on the same generic code.
  if (cast.things.empty()) return *cast.kinds.front();
  std::vector<const Kind*> kinds;
  for (const auto* kind : cast.kinds) {
    const auto has_target = [&](const Field& field) {
      return field.spec->required() && std::ranges::any_of(cast.things, [&](const Thing& thing) {
               return thing.is_kept() && thing.kind->name() == field.spec->reference().kind();
             });
    };
    const std::size_t boost =
        (std::ranges::any_of(kind->spec().fields, has_target) ? 3 : 1) * (kind->file().core() ? kCoreBoost : 1);
    for (const auto& variant : variants_of(*kind)) kinds.insert(kinds.end(), variant.weight * boost, kind);
  }
  return *dice.pick(kinds);
}

// Two things for one resource could not be judged apart. `apply_again` is what brings an object back. kedge refuses a
// twin at once only if it has worked out what the first one stands for.
bool follows_another(Cast& cast, const Thing& thing) {
  if (thing.kind->is_grant() || thing.kind->api().server_id()) return false;
  return std::ranges::any_of(cast.things, [&](const Thing& other) {
    return &other != &thing && other.kind == thing.kind && other.name() == thing.name() &&
           (!other.is_kept() || !other.view || cast.complaint(other));
  });
}

bool apply_new(Cast& cast, StoryDice& dice) {
  const auto count = cast.things.size();
  if (count >= kEnoughThings) return false;
  Author author(cast, dice);
  auto& last = author.invent(pick_kind(cast, dice));
  if (last.kind->name() == kVmKind && dice.chance(60)) annotate(last.wishes.manifest, kAllowStopping, "true");
  Asking asking{.secrets = author.secrets};
  for (auto i = count; i < cast.things.size(); ++i)
    asking.manifests.emplace_back(&cast.things[i], cast.things[i].wishes.manifest);
  const auto passes = [&](const auto& pair) {
    return is_valid(cast, pair.second) && !follows_another(cast, *pair.first);
  };
  bool goes_on = std::ranges::all_of(asking.manifests, passes);
  // What it refers to may come in a later apply.
  if (goes_on && asking.manifests.size() + asking.secrets.size() > 1 && dice.chance(25)) {
    goes_on = ask_for(cast, last, last.wishes.manifest);
    if (goes_on) leave_gap(cast, dice);
  }
  if (goes_on && ask(cast, asking)) return true;
  cast.things.resize(count);
  return false;
}

bool apply_edit(Cast& cast, StoryDice& dice, Thing* thing, Author::Edit edit) {
  if (!thing) return false;
  Author author(cast, dice);
  auto manifest = thing->wishes.manifest;
  if (!author.edit(*thing, manifest, edit)) return false;
  while (dice.chance(35))
    author.edit(*thing, manifest, dice.chance(70) ? Author::Edit::kChange : Author::Edit::kRemove);
  return ask(cast, {.manifests = {{thing, manifest}}, .secrets = author.secrets});
}

bool edit(Cast& cast, StoryDice& dice) { return apply_edit(cast, dice, pick_kept(cast, dice), Author::Edit::kChange); }

bool remove_field(Cast& cast, StoryDice& dice) {
  return apply_edit(cast, dice, pick_kept(cast, dice), Author::Edit::kRemove);
}

bool edit_and_undo(Cast& cast, StoryDice& dice) {
  auto* thing = pick_kept(cast, dice);
  if (!thing) return false;
  const auto before = thing->wishes.manifest;
  const auto climbs = [&](const auto& pair) {
    const auto* field = pair.second.field;
    return field && (thing->variant->of(*field).ascends || field->api->grows_only());
  };
  const auto climbs_unseen = [](const auto& hint) { return hint.second.ascends && hint.second.is_hidden; };
  if (std::ranges::any_of(thing->wishes.demands, climbs) ||
      std::ranges::any_of(thing->variant->fields, climbs_unseen) ||
      !apply_edit(cast, dice, thing, Author::Edit::kChange))
    return false;
  leave_gap(cast, dice);
  return ask_for(cast, *thing, before);
}

// kedge must refuse it, at once or in the status, and never replace the resource.
bool edit_immutable(Cast& cast, StoryDice& dice) {
  auto* thing = pick_thing(cast, dice,
                           [&](const Thing& one) { return one.is_kept() && one.view && !one.kind->api().server_id(); });
  if (!thing || cast.complaint(*thing) || !thing->kind->api().unique_by().empty()) return false;
  const auto before = thing->wishes.manifest;
  auto manifest = before;
  if (!Author(cast, dice).edit(*thing, manifest, Author::Edit::kForbidden)) return false;
  if (ask_for(cast, *thing, manifest)) {
    leave_gap(cast, dice);
    cast.check(invariant::kConverges, ask_for(cast, *thing, before),
               thing->title() + " cannot go back to its manifest");
  }
  return true;
}

// Drops every item of a list whose items hold data, for a new one.
template <bool kConsents>
bool edit_harmfully(Cast& cast, StoryDice& dice) {
  const auto list_of = [](const Thing& thing) -> const Field* {
    const auto& spec = thing.kind->spec();
    const auto found = std::ranges::find(spec.fields, pb::Risk::DESTROYS_DATA,
                                         [](const Field& field) { return field.spec->risk().harm(); });
    return found != spec.fields.end() && found->key() ? &*found : spec.child("cluster");
  };
  auto* thing = pick_thing(
      cast, dice, [&](const Thing& one) { return one.is_kept() && one.view && list_of(one) && list_of(one)->key(); });
  if (!thing) return false;
  auto manifest = thing->wishes.manifest;
  if (!Author(cast, dice).replace_items(*thing, manifest, *list_of(*thing)) || !ask_for(cast, *thing, manifest))
    return false;
  if (!kConsents) return true;
  const auto consenting = with_consent(cast, *thing);
  return consenting && ask_for(cast, *thing, *consenting);
}

bool change_machine(Cast& cast, StoryDice& dice) {
  auto* vm =
      pick_thing(cast, dice, [](const Thing& one) { return one.is_kept() && one.view && one.kind->name() == kVmKind; });
  if (!vm) return false;
  auto manifest = vm->wishes.manifest;
  manifest.at("spec").at("machineType") = dice.pick(vm->variant->of(*vm->kind->spec().child("machineType")).values);
  return manifest != vm->wishes.manifest && ask_for(cast, *vm, manifest);
}

bool consent(Cast& cast, StoryDice& dice) {
  auto* thing = pick_thing(cast, dice, [&](const Thing& one) {
    const auto complaint = one.is_kept() ? cast.complaint(one) : std::nullopt;
    return complaint && (complaint->starts_with("NeedsConsent") || complaint->contains("kedge/recreate"));
  });
  const auto manifest = thing ? with_consent(cast, *thing) : std::nullopt;
  return manifest && ask_for(cast, *thing, *manifest);
}

bool change_secret(Cast& cast, StoryDice& dice) {
  const auto secret_of = [](const Thing& thing) {
    for (const auto& [place, demand] : thing.wishes.demands) {
      if (!demand.field || !demand.field->is_sensitive() || demand.field->immutable) continue;
      return text_at(thing.wishes.manifest, demand.field->path + ".valueFrom.secretKeyRef.name");
    }
    return std::string();
  };
  auto* thing = pick_thing(cast, dice, [&](const Thing& one) { return one.is_kept() && !secret_of(one).empty(); });
  if (!thing) return false;
  const auto name = secret_of(*thing);
  cast.secrets[name] = Author(cast, dice).new_secret_value();
  return ask(cast, {.secrets = {name}, .secret_user = thing});
}

template <bool kAbandons>
bool delete_objects(Cast& cast, StoryDice& dice) {
  auto* thing = pick_kept(cast, dice);
  if (!thing) return false;
  Asking asking{.deletions = cast.with_dependents(*thing), .abandon = kAbandons};
  // What is left behind would stand in the way, or be destroyed along with it.
  const auto is_left = [](const Thing* one) { return one->wishes.fate == Fate::kAbandoned; };
  if (!kAbandons && std::ranges::any_of(asking.deletions, is_left)) return false;
  std::erase_if(asking.deletions, [](const Thing* one) { return !one->is_kept(); });
  if (kAbandons && asking.deletions.size() == 1 && !thing->kind->is_crossplane() && dice.chance(40)) {
    auto manifest = thing->wishes.manifest;
    annotate(manifest, "cnrm.cloud.google.com/deletion-policy", "abandon");
    asking.abandon = !ask_for(cast, *thing, manifest);
  }
  return ask(cast, asking);
}

void rename_in(json::value& value, const std::string& from, const std::string& to) {
  if (auto* items = value.if_array()) {
    for (auto& item : *items) rename_in(item, from, to);
  } else if (auto* object = value.if_object()) {
    if (text_at(*object, "name") == from) (*object)["name"] = to;
    for (auto& pair : *object) rename_in(pair.value(), from, to);
  }
}

bool rename(Cast& cast, StoryDice& dice) {
  auto* thing = pick_kept(cast, dice);
  if (!thing || thing->kind->api().server_id()) return false;
  const auto key = thing->wishes.key;
  const auto name = fmt::format("renamed{}", ++cast.last_number);
  Asking asking{.replaces = key};
  decltype(asking.manifests) of_the_gone;  // They may be applied again.
  for (auto* one : cast.with_dependents(*thing)) {
    json::value manifest = one->wishes.manifest;
    rename_in(manifest, key.name, name);
    if (manifest == one->wishes.manifest) continue;
    if (!one->is_kept() && cast.stage.get(one->wishes.key)) return false;
    (one->is_kept() ? asking.manifests : of_the_gone).emplace_back(one, manifest.as_object());
  }
  auto& manifest = asking.manifests.front().second;
  if (thing->kind->is_crossplane()) annotate(manifest, "crossplane.io/external-name", thing->id);
  if (thing->kind->spec().child("resourceID")) manifest.at("spec").as_object()["resourceID"] = thing->id;
  if (!ask(cast, asking)) return false;
  thing->is_renamed = true;
  for (auto& [gone, its_manifest] : of_the_gone) gone->wishes.manifest = std::move(its_manifest);
  return true;
}

bool pause_awhile(Cast& cast, StoryDice& dice) {
  auto* thing = pick_kept(cast, dice);
  if (!thing) return false;
  auto manifest = thing->wishes.manifest;
  annotate(manifest, "kedge/mode", dice.chance(50) ? "paused" : "observe");
  if (!ask_for(cast, *thing, manifest)) return false;
  leave_gap(cast, dice);
  annotate(manifest, "kedge/mode", "");
  return ask_for(cast, *thing, manifest);
}

// An object that has gone comes back, to make its resource anew or to adopt what it left.
bool apply_again(Cast& cast, StoryDice& dice) {
  auto* thing = pick_thing(cast, dice, [&](const Thing& one) {
    const auto is_there = [&](const Thing* target) { return target->is_kept(); };
    return !one.is_kept() && !one.kind->is_grant() && !one.kind->api().server_id() &&
           !one.kind->api().has_tombstone() && one.wishes.names.size() == 1 &&
           std::ranges::all_of(one.targets, is_there) && !cast.stage.get(one.wishes.key);
  });
  if (!thing) return false;
  const auto before = *thing;
  auto manifest = thing->wishes.manifest;
  annotate(manifest, "cnrm.cloud.google.com/deletion-policy", "");
  thing->is_adopted = thing->view || thing->wishes.fate == Fate::kAbandoned;
  thing->may_create |= !thing->view;
  thing->is_stopped_by_kedge = false;

  thing->wishes.fate = Fate::kKept;
  // The new object has written none of what is there.
  for (const auto& pair : thing->wishes.given) {
    if (thing->is_adopted) thing->touched.insert(pair.first);
  }
  if (ask_for(cast, *thing, manifest)) return true;
  thing->wishes = before.wishes;
  return false;
}

constexpr std::array kActsThroughKedge = {
    Act{"apply", 10, apply_new},
    Act{"edit", 20, edit},
    Act{"remove a field", 10, remove_field},
    Act{"edit and undo", 4, edit_and_undo},
    Act{"edit what is immutable", 2, edit_immutable},
    Act{"harmful edit with consent", 3, edit_harmfully<true>},
    Act{"harmful edit without consent", 3, edit_harmfully<false>},
    Act{"change a machine type", 5, change_machine},
    Act{"consent", 3, consent},
    Act{"change a secret", 5, change_secret},
    Act{"delete", 5, delete_objects<false>},
    Act{"abandon", 2, delete_objects<true>},
    Act{"rename", 3, rename},
    Act{"pause or observe", 2, pause_awhile},
    Act{"apply again", 3, apply_again},
};

}  // namespace

std::span<const Act> acts_through_kedge() { return kActsThroughKedge; }

void leave_gap(Cast& cast, StoryDice& dice) {
  constexpr std::array<std::size_t, 10> kLongestMs = {1, 1, 50, 500, 500, 5'000, 20'000, 20'000, 60'000, 240'000};
  const auto longest_ms = dice.pick(kLongestMs);
  cast.stage.run(static_cast<std::int64_t>(dice.below(longest_ms)));
  cast.catch_up();
}

}  // namespace kedge::simulator
