#include "reconcilers/instance/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "reconcilers/core/requests.h"
#include "reconcilers/instance/access.h"
#include "reconcilers/instance/properties.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge::instance {
namespace {

// Whether only a stopped VM takes it.
bool needs_stop(const Difference& difference) {
  return difference.field != nullptr && difference.field->spec->risk().harm() == pb::Risk::DOWNTIME;
}

constexpr std::string_view kInterfaces = "spec.networkInterface";

const json::object& item_at(const json::array& items, std::size_t index) {
  return object_of(index < items.size() ? &items[index] : nullptr);
}

// The server answers "/24" with the range that it picked, and a single address with "/32" added.
bool same_range(const json::value& wanted, const json::value& live) {
  const auto ours = text_in(&wanted, "ipCidrRange");
  const auto theirs = text_in(&live, "ipCidrRange");
  return text_in(&wanted, "subnetworkRangeName") == text_in(&live, "subnetworkRangeName") &&
         (ours.starts_with('/') ? theirs.ends_with(ours) : theirs == ours || theirs == ours + "/32");
}

struct Ranges {
  json::array kept;  // as the server has them, so that it does not pick others
  json::array added;
  json::array removed;
};

Ranges match_ranges(const json::array& wanted, const json::array& live) {
  Ranges ranges{.removed = live};
  // Those that name their addresses choose first.
  for (const bool by_size : {false, true}) {
    for (const auto& range : wanted) {
      if (text_in(&range, "ipCidrRange").starts_with('/') != by_size) continue;
      auto* twin = std::ranges::find_if(ranges.removed, [&](const auto& other) { return same_range(range, other); });
      if (twin == ranges.removed.end()) {
        ranges.added.push_back(range);
      } else {
        ranges.kept.push_back(*twin);
        ranges.removed.erase(twin);
      }
    }
  }
  return ranges;
}

// Whether an access config keeps its address, which is so if at most its DNS name changes.
bool same_address(const json::array& wanted, const json::array& live) {
  if (wanted.size() != live.size()) return false;
  return std::ranges::all_of(item_at(wanted, 0), [&](const auto& pair) {
    const auto* theirs = item_at(live, 0).if_contains(pair.key());
    return pair.key() == "publicPtrDomainName" || pair.key() == "setPublicPtr" || pair.value() == "" ||
           (theirs && *theirs == pair.value());
  });
}

bool same_part(const Context& context, const Field& field, const json::value& wanted, const json::value* live) {
  if (field.name() == "aliasIpRange") {
    const auto ranges = match_ranges(array_of(&wanted), array_of(live));
    return ranges.added.empty() && ranges.removed.empty();
  }
  if (field.is_list()) {
    const auto dns_name = [](const json::value* list) {
      return text_at(item_at(array_of(list), 0), "publicPtrDomainName");
    };
    return same_address(array_of(&wanted), array_of(live)) && dns_name(&wanted) == dns_name(live);
  }
  if (field.api->server_picks() && is_zero(*field.api, &wanted)) return true;
  if (!field.is_reference()) return meaning_of(*field.api, &wanted) == meaning_of(*field.api, live);
  return context.numbers.same_name(relative_name(text_of(&wanted)), relative_name(text_of(live)));
}

std::optional<Difference> differ_in_part(const Context& context, const Field& field, const std::string& path,
                                         const json::value& wanted, const json::value* live) {
  if (same_part(context, field, wanted, live)) return std::nullopt;
  Difference difference{.field = &field, .api_field = "networkInterfaces"};
  auto& change = difference.change;
  change.set_path(path);
  change.set_field(field.path);
  change.set_from(live ? to_text(*live) : "null");
  change.set_to(to_text(wanted));
  const bool loses_address =
      field.name() == "accessConfig" && !array_of(live).empty() && !same_address(array_of(&wanted), array_of(live));
  change.set_harm(loses_address ? pb::Risk::DOWNTIME : field.spec->risk().harm());
  if (field.immutable || field.output_only) {
    difference.refusal =
        fmt::format("cannot change: it is {}, and the manifest wants it {}; kedge never deletes and recreates",
                    live ? change.from() : "unset", change.to());
  }
  return difference;
}

class Planner {
 public:
  Planner(const Context& context, const json::object& live, const Diff& diff)
      : context_(context), live_(live), wanted_(diff.resource), rest_(diff) {}

  std::expected<Calls, Obstacle> run() {
    if (auto power = take("spec.desiredStatus"); !power.empty()) calls_.power = std::move(power.front());
    disks();
    if (auto obstacle = interfaces()) return std::unexpected(std::move(*obstacle));
    policies();
    account();
    const auto whole = for_whole_update();
    for (const auto* diff : {static_cast<const Diff*>(&rest_), &whole}) {
      const auto requests = update_requests(context_, live_, *diff);
      if (!requests) return std::unexpected(requests.error());
      for (const auto& request : *requests) add(intent_of(context_, request), request.differences);
    }
    return std::move(calls_);
  }

 private:
  std::vector<Difference> take(std::string_view path) {
    std::vector<Difference> taken;
    std::vector<Difference> left;
    for (auto& difference : rest_.differences) {
      (covers(path, difference.change.path()) ? taken : left).push_back(std::move(difference));
    }
    rest_.differences = std::move(left);
    return taken;
  }

  // The call that sends all of the VM must not bring along the changes that have calls, and times, of their own.
  Diff for_whole_update() {
    Diff whole{.resource = writable_part(context_.kind.fields(), live_)};
    for (const auto* name : {"canIpForward", "advancedMachineFeatures"}) {
      std::ranges::move(take(child_path("spec", name)), std::back_inserter(whole.differences));
      whole.resource.erase(name);
      if (const auto* value = wanted_.if_contains(name)) whole.resource[name] = *value;
    }
    return whole;
  }

  void add(pb::Intent intent, const std::vector<Difference>& differences) {
    const auto before = calls_.need_stop.size();
    std::ranges::copy_if(differences, std::back_inserter(calls_.need_stop), needs_stop);
    (calls_.need_stop.size() > before ? calls_.while_stopped : calls_.any_time).push_back(std::move(intent));
  }

  void add(const OwnCall& call) { add(intent_for_call(context_, live_, call), call.differences); }

  // All are detached before any is attached, since a device name may pass from one disk to another.
  void disks() {
    Intents attachments;
    std::map<std::string, std::vector<Difference>> by_disk;
    for (auto& difference : take("spec.attachedDisk")) {
      const auto path = difference.change.path();
      by_disk[path.substr(0, path.find(']') + 1)].push_back(std::move(difference));
    }
    for (const auto& [path, differences] : by_disk) {
      const auto* before = attached_disk_at(live_, path);
      const auto* after = attached_disk_at(wanted_, path);
      if (before) {
        add({"detachDisk", "disks", {{"deviceName", text_at(*before, "deviceName")}}, std::nullopt, differences});
      }
      if (after) attachments.push_back(attach(*after, differences));
    }
    std::ranges::move(attachments, std::back_inserter(calls_.any_time));
  }

  pb::Intent attach(json::object disk, const std::vector<Difference>& differences) const {
    // The diff leaves out the key of a disk that is attached already, since no read returns it.
    for (const auto& named : array_of(find(context_.desired, "spec.attachedDisk"))) {
      const auto* key = member(&named, "diskEncryptionKeyRaw");
      if (key && text_in(&named, "sourceDiskRef") == text_at(disk, "source")) {
        disk["diskEncryptionKey"] = json::object{{"rawKey", *key}};
      }
    }
    if (auto* key = object_in(disk, "diskEncryptionKey")) key->erase("sha256");
    return intent_for_call(context_, live_, {"attachDisk", "disks", {}, std::move(disk), differences});
  }

  std::optional<Obstacle> interfaces() {
    const auto& live = array_of(find(live_, "networkInterfaces"));
    for (std::size_t i = 0; i < live.size(); ++i) {
      const auto path = index_path(kInterfaces, i);
      const auto& wanted = item_at(array_of(find(wanted_, "networkInterfaces")), i);
      if (const auto access = take(path + ".accessConfig"); !access.empty()) {
        const auto& before = array_of(member(&live[i], "accessConfigs"));
        if (!before.empty() && !same_address(array_of(find(wanted, "accessConfigs")), before)) {
          if (auto obstacle = why_keep_address(context_, live_, i)) return obstacle;
        }
        access_config(item_at(live, i), wanted, access);
      }
      if (const auto others = take(path); !others.empty()) patch_interface(item_at(live, i), wanted, others);
    }
    return std::nullopt;
  }

  void access_config(const json::object& live, const json::object& wanted, const std::vector<Difference>& differences) {
    const auto& before = array_of(find(live, "accessConfigs"));
    const auto& after = array_of(find(wanted, "accessConfigs"));
    const Parameters where = {{"networkInterface", text_at(live, "name")}};
    const auto name = text_at(item_at(before, 0), "name");
    if (same_address(after, before)) {
      const auto dns_name = text_at(item_at(after, 0), "publicPtrDomainName");
      json::object body = {{"name", name}, {"setPublicPtr", !dns_name.empty()}, {"publicPtrDomainName", dns_name}};
      return add({"updateAccessConfig", "networkInterfaces", where, std::move(body), differences});
    }
    auto which = where;
    which["accessConfig"] = name;
    if (!before.empty()) add({"deleteAccessConfig", "networkInterfaces", which, std::nullopt, differences});
    if (!after.empty()) add({"addAccessConfig", "networkInterfaces", where, item_at(after, 0), differences});
  }

  void patch_interface(const json::object& live, const json::object& wanted,
                       const std::vector<Difference>& differences) {
    const Parameters where = {{"networkInterface", text_at(live, "name")}};
    const bool moves = std::ranges::any_of(differences, needs_stop);
    json::object body;
    for (const auto& difference : differences) {
      const auto& name = difference.field->api->name();
      if (const auto* value = wanted.if_contains(name)) body[name] = *value;
    }
    // What a move leaves out, the server picks anew.
    for (const auto* name : {"network", "subnetwork", "networkIP", "aliasIpRanges"}) {
      if (const auto* value = wanted.if_contains(name); value && moves) body[name] = *value;
    }
    body["fingerprint"] = text_at(live, "fingerprint");
    if (!moves && body.contains("aliasIpRanges")) {
      auto ranges = match_ranges(array_of(find(wanted, "aliasIpRanges")), array_of(find(live, "aliasIpRanges")));
      // One call cannot both add ranges and remove some.
      if (!ranges.added.empty() && !ranges.removed.empty()) {
        json::object fewer = {{"aliasIpRanges", ranges.kept}, {"fingerprint", text_at(live, "fingerprint")}};
        add({"updateNetworkInterface", "networkInterfaces", where, std::move(fewer), differences});
      }
      for (const auto& range : ranges.added) ranges.kept.push_back(range);
      body["aliasIpRanges"] = std::move(ranges.kept);
    }
    add({"updateNetworkInterface", "networkInterfaces", where, std::move(body), differences});
  }

  void policies() {
    const auto differences = take("spec.resourcePolicies");
    if (differences.empty()) return;
    const auto for_each_missing = [&](std::string_view label, const json::object& from, const json::object& in) {
      for (const auto& policy : array_of(find(from, "resourcePolicies"))) {
        const auto is_it = [&](const auto& other) {
          return last_segment(text_of(&other)) == last_segment(text_of(&policy));
        };
        if (std::ranges::any_of(array_of(find(in, "resourcePolicies")), is_it)) continue;
        json::object body;
        body["resourcePolicies"].emplace_array().push_back(policy);
        add({label, "resourcePolicies", {}, std::move(body), differences});
      }
    };
    for_each_missing("removeResourcePolicies", live_, wanted_);
    for_each_missing("addResourcePolicies", wanted_, live_);
  }

  void account() {
    const auto differences = take("spec.serviceAccount");
    if (differences.empty()) return;
    auto body = object_of(find(wanted_, "serviceAccount"));
    if (wanted_.contains("serviceAccount")) body.emplace("email", "default");
    add({"setServiceAccount", "serviceAccounts", {}, std::move(body), differences});
  }

  const Context& context_;
  const json::object& live_;
  const json::object& wanted_;
  Diff rest_;
  Calls calls_;
};

}  // namespace

const json::object* attached_disk_at(const json::object& resource, std::string_view path) {
  for (const auto& disk : array_of(find(resource, "attachedDisk"))) {
    const auto source = text_in(&disk, "source");
    if (covers(item_path("spec.attachedDisk", "sourceDiskRef", source), path)) return disk.if_object();
  }
  return nullptr;
}

void itemise_interfaces(const Context& context, const json::object& live, Diff& diff) {
  const auto& named = array_of(find(context.desired, kInterfaces));
  const auto& actual = array_of(find(live, "networkInterfaces"));
  const auto whole =
      std::ranges::find_if(diff.differences, [](const auto& d) { return d.change.path() == kInterfaces; });
  if (whole == diff.differences.end()) return;
  if (!named.empty() && named.size() != actual.size()) {
    whole->refusal =
        fmt::format("cannot change in number: the VM has {}, and the manifest wants {}", actual.size(), named.size());
    return;
  }
  const auto& list = *whole->field;
  diff.differences.erase(whole);
  complete_interfaces(context, diff.resource);
  for (std::size_t i = 0; i < named.size(); ++i) {
    const auto& wanted = item_at(array_of(find(diff.resource, "networkInterfaces")), i);
    for (const auto& field : list.fields) {
      const auto* given = member(&named[i], field.name());
      if (!field.api || (!given && !field.is_list())) continue;
      const auto* value = field.output_only ? given : wanted.if_contains(field.api->name());
      if (!value) continue;
      const auto path = child_path(index_path(kInterfaces, i), field.name());
      auto difference = differ_in_part(context, field, path, *value, member(&actual[i], field.api->name()));
      if (!difference) continue;
      // A list that the manifest dropped stays ours until a read shows it empty.
      if (field.is_list()) diff.owned.insert(path);
      diff.differences.push_back(std::move(*difference));
    }
  }
}

pb::Intent intent_for_call(const Context& context, const json::object& live, OwnCall call) {
  return intent_of(context, {.method = call_labelled(context.kind, call.label),
                             .query = std::move(call.query),
                             .body = std::move(call.body),
                             .differences = std::move(call.differences),
                             .live = &live,
                             .witnesses = {std::string(call.witness)}});
}

std::expected<Calls, Obstacle> calls_for(const Context& context, const json::object& live, const Diff& diff) {
  return Planner(context, live, diff).run();
}

}  // namespace kedge::instance
