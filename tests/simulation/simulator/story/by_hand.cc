#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tests/simulation/simulator/story/acts.h"
#include "tests/simulation/simulator/story/asking.h"
#include "tests/simulation/simulator/story/demands.h"
#include "tests/simulation/simulator/story/grants.h"
#include "tests/simulation/simulator/story/probes.h"

namespace kedge::simulator {
namespace {

bool is_stored(const Thing& thing) { return thing.is_kept() && thing.view && thing.view->contains("storedAs"); }

// Whether a person could set it in place, and kedge is bound to notice.
bool is_open_to_hands(const Thing& thing, const Demand& demand) {
  const auto* field = demand.field;
  if (!field || field->is_own || field->write_only || field->immutable || field->is_reference() ||
      field->spec->no_repair() || field->api->grows_only() || thing.variant->of(*field).ascends)
    return false;
  if (demand.value.is_array() && !field->fields.empty()) return false;
  return std::ranges::none_of(thing.kind->file().views(),
                              [&](const pb::View& view) { return view.field().name() == demand.place.front().key; });
}

void note_foreign(Cast& cast, Thing& thing, Demand demand) {
  demand.set_ms = cast.stage.now_ms();
  const auto place = to_text(demand.place);
  thing.foreign.insert_or_assign(place, std::move(demand));
}

// The API would not let the server's value of such a field stand beside the new one.
void void_siblings(const Thing& thing, const Demand& demand, const Demands& values, json::object& patch) {
  for (const auto& name : demand.field->api->voids()) {
    auto sibling = demand.place;
    sibling.back().key = name;
    const auto place = to_text(sibling);
    const auto is_within = [&](const auto& pair) { return covers(place, pair.first); };
    if (std::ranges::none_of(thing.wishes.given, is_within) && std::ranges::none_of(thing.foreign, is_within) &&
        std::ranges::none_of(values, is_within))
      set_in(patch, sibling, nullptr);
  }
}

void set_by_hand(Cast& cast, Thing& thing, const Demands& values) {
  const auto name = text_at(*thing.view, "storedAs");
  auto stored = *cast.resource(*thing.kind, name);
  json::object patch;
  for (const auto& [place, demand] : values) {
    const auto link = text_of(value_in(stored, demand.place));
    const bool is_link = demand.field && !demand.field->api->link().empty();
    set_in(stored, demand.place,
           is_link ? json::string(link.substr(0, link.rfind('/') + 1) + plain_text(demand.value)) : demand.value);
    thing.touched.insert(place);
    // A merge patch replaces a list whole.
    const Path outer(demand.place.begin(),
                     std::ranges::find_if(demand.place, [](const PathStep& step) { return step.item.has_value(); }));
    set_in(patch, outer, *value_in(stored, outer));
    if (demand.field && outer.size() == demand.place.size()) void_siblings(thing, demand, values, patch);
  }
  cast.by_hand(thing.kind, "PATCH", name, patch);
}

// The values that an edit of the manifest would change or add.
Demands some_change(Cast& cast, StoryDice& dice, Thing& thing) {
  auto manifest = thing.wishes.manifest;
  if (!Author(cast, dice).edit(thing, manifest, Author::Edit::kChange)) return {};
  auto values = demands_of(cast, thing, manifest);
  std::erase_if(values, [&](const auto& pair) {
    const auto wanted = thing.wishes.demands.find(pair.first);
    return wanted != thing.wishes.demands.end() && wanted->second.value == pair.second.value;
  });
  const auto is_open = [&](const auto& pair) { return is_open_to_hands(thing, pair.second); };
  return std::ranges::all_of(values, is_open) ? values : Demands();
}

template <bool kOwned>
bool change_fields(Cast& cast, StoryDice& dice) {
  for (int tries = 0; tries < 6; ++tries) {
    auto* thing = pick_thing(cast, dice, is_stored);
    if (!thing) return false;
    const auto values = some_change(cast, dice, *thing);
    const auto fits = [&](const auto& pair) {
      if (kOwned)
        return thing->wishes.demands.contains(pair.first) && is_met(thing->wishes.demands.at(pair.first), *thing->view);
      return pair.second.is_loose && !thing->wishes.given.contains(pair.first);
    };
    if (values.empty() || !std::ranges::all_of(values, fits)) continue;
    set_by_hand(cast, *thing, values);
    for (const auto& [place, demand] : kOwned ? Demands() : values) note_foreign(cast, *thing, demand);
    return true;
  }
  return false;
}

bool add_label(Cast& cast, StoryDice& dice) {
  auto* thing =
      pick_thing(cast, dice, [](const Thing& one) { return is_stored(one) && !one.kind->file().labels().empty(); });
  if (!thing) return false;
  Demand label{.place = parse_paths(thing->kind->file().labels())->front(), .value = "theirs"};
  label.place.push_back({fmt::format("other{}", ++cast.last_number)});
  set_by_hand(cast, *thing, {{to_text(label.place), label}});
  note_foreign(cast, *thing, label);
  return true;
}

Thing* pick_of_kind(Cast& cast, StoryDice& dice, std::string_view kind) {
  return pick_thing(cast, dice, [&](const Thing& one) { return is_stored(one) && one.kind->name() == kind; });
}

void note_foreign_item(Thing& thing, const std::string& list, const std::string& key, const std::string& value) {
  const Demand item{.place = {{list}, {key, value}, {key}}, .value = json::string(value)};
  thing.foreign.emplace(to_text(item.place), item);
}

bool add_cluster_or_family(Cast& cast, StoryDice& dice) {
  const auto id = fmt::format("other{}", ++cast.last_number);
  if (auto* table = dice.chance(50) ? pick_of_kind(cast, dice, "BigtableTable") : nullptr) {
    json::object patch;
    set_in(patch, {{"columnFamilies"}, {id}, {"gcRule"}, {"maxNumVersions"}}, 3);
    cast.by_hand(table->kind, "PATCH", table->name(), patch);
    note_foreign_item(*table, "columnFamily", "family", id);
    return true;
  }
  auto* instance = pick_of_kind(cast, dice, "BigtableInstance");
  if (!instance) return false;
  cast.by_hand(instance->kind, "PUT", fmt::format("{}/clusters/{}", instance->name(), id),
               {{"location", fmt::format("projects/{}/locations/{}-a", kStoryProject, id)}, {"serveNodes", 9}});
  note_foreign_item(*instance, "cluster", "clusterId", id);
  instance->wishes.guarded.clear();
  return true;
}

bool resize_cluster(Cast& cast, StoryDice& dice) {
  auto* instance = pick_of_kind(cast, dice, "BigtableInstance");
  if (!instance) return false;
  const auto cluster = dice.pick(instance->view->at("cluster").as_array()).as_object();
  if (!cluster.contains("numNodes")) return false;
  cast.by_hand(instance->kind, "PATCH", fmt::format("{}/clusters/{}", instance->name(), text_at(cluster, "clusterId")),
               {{"serveNodes", 10 + dice.below(5)}});
  return true;
}

bool stop_vm(Cast& cast, StoryDice& dice) {
  auto* vm = pick_of_kind(cast, dice, kVmKind);
  if (!vm || text_at(*cast.resource(*vm->kind, vm->name()), "status") != "RUNNING") return false;
  cast.by_hand(vm->kind, "PATCH", vm->name(), {{"status", "TERMINATED"}});
  return true;
}

// Whether kedge has it on disk that the resource exists. Until then it cannot tell a loss from a create that failed.
bool is_known_to_kedge(Cast& cast, Thing& thing) {
  return !cast.complaint(thing) && ask(cast, {.manifests = {{&thing, thing.wishes.manifest}}, .recheck = true}) &&
         !cast.complaint(thing);
}

// All that depends on it goes first, as the cloud would demand.
bool remove_resource(Cast& cast, StoryDice& dice) {
  auto* root = pick_thing(cast, dice, [](const Thing& one) { return is_stored(one) && one.kind->api().has_delete_(); });
  if (!root) return false;
  auto doomed = cast.with_dependents(*root);
  std::erase_if(doomed, [](const Thing* thing) { return thing->kind->is_grant(); });
  std::vector<Thing*> known;
  std::ranges::copy_if(doomed, std::back_inserter(known), [&](Thing* thing) {
    return thing->is_kept() && thing->view && thing->kind->is_precious() && is_known_to_kedge(cast, *thing);
  });
  cast.catch_up();
  for (auto* thing : doomed) {
    if (!thing->view) continue;
    thing->has_vanished = true;
    thing->may_create = std::ranges::count(known, thing) == 0;
  }
  std::ranges::reverse(doomed);
  for (auto* thing : doomed) {
    if (thing->view && thing->kind->api().has_delete_())
      cast.by_hand(thing->kind, "DELETE", text_at(*thing->view, "storedAs"));
  }
  return true;
}

constexpr std::array kActsByHand = {
    Act{"change an owned field by hand", 8, change_fields<true>},
    Act{"set another field by hand", 6, change_fields<false>},
    Act{"add a label by hand", 5, add_label},
    Act{"add a cluster or a family by hand", 2, add_cluster_or_family},
    Act{"resize a cluster by hand", 3, resize_cluster},
    Act{"stop a VM by hand", 1, stop_vm},
    Act{"remove a resource by hand", 4, remove_resource},
    Act{"grant by hand", 6, [](Cast& cast, StoryDice& dice) { return write_policy_by_hand(cast, dice, true); }},
    Act{"revoke by hand", 2, [](Cast& cast, StoryDice& dice) { return write_policy_by_hand(cast, dice, false); }},
};

}  // namespace

std::span<const Act> acts_by_hand() { return kActsByHand; }

}  // namespace kedge::simulator
