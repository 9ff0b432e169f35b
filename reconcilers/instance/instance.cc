// A VM: its disks in the manifest's shape, and the sequence of stop, change and start.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "reconcilers/core/requests.h"
#include "reconcilers/instance/access.h"
#include "reconcilers/instance/calls.h"
#include "reconcilers/instance/properties.h"
#include "reconcilers/schema/meaning.h"
#include "reconcilers/schema/path.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace instance {
namespace {

constexpr std::string_view kStartAgain = "start the VM again";
constexpr std::string_view kRunning = "RUNNING";
constexpr std::string_view kStopped = "TERMINATED";
constexpr std::string_view kSuspended = "SUSPENDED";

// The note of the last stop: for which `attempt` it was in vain and `why`, or else under which `manifest` and with
// which `write` it had made its changes.
constexpr std::string_view kLastStop = "lastStop";
// How often a change is sent to a VM that is down for it, if its errors are of a passing sort.
constexpr std::uint32_t kTriesWhileDown = 3;
// More than a VM has calls that need a stop.
constexpr std::uint32_t kWritesWhileDown = 100;

json::object part_of(const json::object& disk, std::initializer_list<std::string_view> names) {
  json::object part;
  for (const auto name : names) {
    if (const auto* value = disk.if_contains(name)) part[name] = *value;
  }
  if (part.contains("source")) part["source"] = relative_name(text_at(disk, "source"));
  // The server adds the version that it used to the name of the key.
  if (auto* key = object_in(part, "diskEncryptionKey"); key && key->contains("kmsKeyName")) {
    const auto name = text_at(*key, "kmsKeyName");
    (*key)["kmsKeyName"] = name.substr(0, name.find("/cryptoKeyVersions/"));
  }
  return part;
}

void view_disks(json::object& vm) {
  json::array attached;
  json::array scratch;
  json::object boot;
  for (const auto* disk : items_in(vm, "disks")) {
    if (is_true(find(*disk, "boot"))) {
      boot = part_of(*disk, {"autoDelete", "deviceName", "mode", "source", "diskEncryptionKey"});
      boot["initializeParams"] = part_of(*disk, {"diskSizeGb"});
    } else if (text_at(*disk, "type") == "SCRATCH") {
      scratch.emplace_back(part_of(*disk, {"interface", "diskSizeGb"}));
    } else {
      attached.emplace_back(part_of(*disk, {"source", "deviceName", "mode", "diskEncryptionKey"}));
    }
  }
  vm["bootDisk"] = std::move(boot);
  vm["attachedDisk"] = std::move(attached);
  vm["scratchDisk"] = std::move(scratch);
}

// Without a boot disk, the VM takes its template's disks, which any list of ours would replace. So the others are
// attached once it exists.
void make_disks(const Context& context, json::object& vm) {
  auto* boot = object_in(vm, "bootDisk");
  if (!boot) return;
  (*boot)["boot"] = true;
  boot->emplace("autoDelete", true);
  json::array disks;
  disks.emplace_back(*boot);
  const auto type = expand("projects/{project}/zones/{zone}/diskTypes/local-ssd", context.identity.parameters);
  for (const auto* disk : items_in(vm, "scratchDisk")) {
    auto parameters = part_of(*disk, {"diskSizeGb"});
    parameters["diskType"] = type;
    disks.emplace_back(json::object{{"type", "SCRATCH"},
                                    {"autoDelete", true},
                                    {"interface", text_at(*disk, "interface")},
                                    {"initializeParams", std::move(parameters)}});
  }
  for (const auto* disk : items_in(vm, "attachedDisk")) disks.emplace_back(*disk);
  vm["disks"] = std::move(disks);
}

// The state that the VM is in, or on its way to.
std::string_view heading_of(const std::string& status) {
  if (status == kSuspended || status == "SUSPENDING") return kSuspended;
  return status == kStopped || status.starts_with("STOP") || status == "DEPROVISIONING" ? kStopped : kRunning;
}

// Where the server has its own spelling of what the manifest says, the manifest takes that on.
void follow_live(const json::object& live, json::object& spec) {
  if (const auto machine = text_at(live, "machineType");
      spec.contains("machineType") && same_machine(machine, text_at(spec, "machineType"))) {
    spec["machineType"] = last_segment(machine);
  }
  if (const auto email = text_at(live, "serviceAccount.email");
      text_at(spec, "serviceAccount.serviceAccountRef") == "default" &&
      email.ends_with("-compute@developer.gserviceaccount.com")) {
    (*object_in(spec, "serviceAccount"))["serviceAccountRef"] = email;
  }
  // The size that the boot disk began with says nothing against its having grown.
  const auto* size = find(spec, "bootDisk.initializeParams.size");
  const auto actual = parse_integer(text_at(live, "bootDisk.initializeParams.diskSizeGb"));
  if (size && size->is_int64() && (!actual || *actual > size->get_int64())) {
    erase(spec, "bootDisk.initializeParams.size");
  }
}

// Calls `visit` with the path and the name of each list that an interface can have.
template <class Visit>
void for_interface_lists(std::size_t interfaces, Visit visit) {
  for (std::size_t i = 0; i < interfaces; ++i) {
    for (const auto* name : {"accessConfig", "aliasIpRange", "ipv6AccessConfig"}) {
      visit(i, name, child_path(index_path("spec.networkInterface", i), name));
    }
  }
}

std::string paths_in(const std::vector<Difference>& differences) {
  Paths paths;
  for (const auto& difference : differences) paths.insert(difference.change.path());
  return fmt::to_string(fmt::join(paths, ", "));
}

// Tells one attempt at a set of changes from another. To apply the same manifest again, as a pipeline may do every few
// minutes, makes no new one.
std::string attempt_at(const Context& context, const Calls& calls) {
  auto attempt = to_hex(context.object.state.manifest());
  for (const auto& difference : calls.need_stop) attempt += difference.change.path() + difference.change.to();
  return uuid_from(attempt);
}

// Why the VM was stopped for just these changes before, to no avail; empty if it was not.
std::string earlier_failure(const Context& context, const Calls& calls) {
  const auto& note = object_of(find(context.notes, kLastStop));
  return text_at(note, "attempt") == attempt_at(context, calls) ? text_at(note, "why") : "";
}

// Whether the last stop had made its changes, and yet the VM has not matched its manifest since.
bool was_undone(const Context& context) {
  const auto& note = object_of(find(context.notes, kLastStop));
  const auto write = parse_integer(text_at(note, "write"));
  return write && text_at(note, "manifest") == to_hex(context.object.state.manifest()) &&
         std::cmp_less(context.object.state.findings().settled().write(), *write);
}

// Why the next change is not worth keeping the VM down for; empty if it is.
std::string reason_to_give_up(const Context& context, const pb::Intent& next) {
  const auto& before = context.last_intent();
  if (before.run() >= kWritesWhileDown) return "the changes undo each other";
  if (before.digest() != next.digest()) return "";
  if (context.last.result == Outcome::Result::kLanded) return "the API accepted the change, but does not show it";
  const auto& fault = context.last.fault;
  return fault.is_lasting(before.failures()) || before.failures() + 1 >= kTriesWhileDown ? fault.message : "";
}

// The disks that take a customer's key to start, with the keys that the manifest has for them. The error names a
// disk whose key it lacks.
std::expected<json::array, std::string> keys_to_start(const Context& context, const json::object& live) {
  json::array keys;
  for (const auto& item : array_of(find(live, "disks"))) {
    const auto& disk = object_of(&item);
    if (!find(disk, "diskEncryptionKey.sha256")) continue;
    const std::string source(relative_name(text_at(disk, "source")));
    const auto* key =
        is_true(find(disk, "boot")) ? find(context.desired, "spec.bootDisk.diskEncryptionKeyRaw") : nullptr;
    for (const auto& named : array_of(find(context.desired, "spec.attachedDisk"))) {
      if (text_in(&named, "sourceDiskRef") == source) key = member(&named, "diskEncryptionKeyRaw");
    }
    if (!key) return std::unexpected(source);
    keys.emplace_back(json::object{{"source", source}, {"diskEncryptionKey", json::object{{"rawKey", *key}}}});
  }
  return keys;
}

pb::Intent stop_intent(const Context& context, const json::object& live, std::vector<Difference> reasons) {
  OwnCall call{.label = "stop", .witness = "desiredStatus", .differences = std::move(reasons)};
  if (!array_of(find(live, "scratchDisk")).empty()) call.query["discardLocalSsd"] = "false";
  return intent_for_call(context, live, std::move(call));
}

pb::Intent start_intent(const Context& context, const json::object& live, const std::optional<Difference>& asked) {
  OwnCall call{.label = "start", .witness = "desiredStatus"};
  if (asked) call.differences = {*asked};
  if (text_at(live, "status") == kSuspended) {
    call.label = "resume";
  } else if (auto keys = keys_to_start(context, live); keys && !keys->empty()) {
    call.label = "startWithEncryptionKey";
    call.body = json::object{{"disks", std::move(*keys)}};
  }
  return intent_for_call(context, live, std::move(call));
}

std::optional<Obstacle> why_not_stop(const Context& context, const json::object& live, const Calls& calls) {
  const auto paths = paths_in(calls.need_stop);
  if (text_at(live, "status") == kSuspended) {
    return Obstacle{reason::kUpdateFailed,
                    fmt::format("To change {}, the VM must be stopped, but it is suspended and would lose its memory; "
                                "resume it, or set desiredStatus: TERMINATED",
                                paths)};
  }
  if (!context.directs("allow-stopping-for-update")) {
    return Obstacle{reason::kNeedsConsent,
                    fmt::format("To change {}, the VM must be stopped and started again. To allow it, annotate the "
                                "object with cnrm.cloud.google.com/allow-stopping-for-update: \"true\"",
                                paths)};
  }
  const auto why = was_undone(context) ? "the change did not outlast the start" : earlier_failure(context, calls);
  if (!why.empty()) {
    return Obstacle{reason::kUpdateFailed,
                    fmt::format("The VM was stopped to change {}, which failed, and was started again. It is not "
                                "stopped again until the manifest changes. The cause: {}",
                                paths, why)};
  }
  if (const auto keys = keys_to_start(context, live); !keys) {
    return Obstacle{reason::kUpdateFailed,
                    fmt::format("To change {}, the VM must be stopped, but could not be started again: the manifest "
                                "has no diskEncryptionKeyRaw for {}",
                                paths, keys.error())};
  }
  return std::nullopt;
}

bool must_stay_stopped(const Context& context) {
  return text_at(context.object.manifest, "spec.desiredStatus") == kStopped &&
         std::ranges::count(context.policy.ignored, "spec.desiredStatus") == 0;
}

// Whether the VM is down, or going down, by kedge's doing, and is still to be started.
bool owes_start(const Context& context, const json::object& live) {
  const auto& label = context.last_intent().label();
  const auto& last = context.last;
  if (label.starts_with("start") && last.result == Outcome::Result::kLanded) return false;
  // After a stop that was refused, a VM that is down was stopped by someone else.
  if (label == "stop" && last.result == Outcome::Result::kFailed && !last.fault.may_have_landed) return false;
  const auto status = text_at(live, "status");
  return context.obligations.contains(kStartAgain) && status != kRunning && status != kSuspended &&
         !must_stay_stopped(context);
}

// The rest of the sequence for a VM that kedge has stopped. What needs no stop waits until it runs again.
Intents while_down(Context& context, const json::object& live, Calls calls) {
  if (calls.while_stopped.empty()) {
    context.notes[kLastStop] = json::object{{"manifest", to_hex(context.object.state.manifest())},
                                            {"write", std::to_string(context.last_intent().number())}};
  } else if (const auto why = reason_to_give_up(context, calls.while_stopped.front()); !why.empty()) {
    context.notes[kLastStop] = json::object{{"attempt", attempt_at(context, calls)}, {"why", why}};
  }
  auto intents = earlier_failure(context, calls).empty() ? std::move(calls.while_stopped) : Intents();
  intents.push_back(start_intent(context, live, std::nullopt));
  std::ranges::move(calls.any_time, std::back_inserter(intents));
  return intents;
}

class InstanceFamily : public Family {
 public:
  void check(const json::object& manifest, Problems& problems) const override {
    const auto& spec = object_of(find(manifest, "spec"));
    check_properties(spec, problems);
    for (const auto* name : {"bootDisk", "machineType", "networkInterface"}) {
      if (!spec.contains(name) && !spec.contains("instanceTemplateRef")) {
        problems.error(child_path("spec", name), "is required, unless there is an instanceTemplateRef");
      }
    }
    if (const auto* boot = find(spec, "bootDisk");
        boot && !member(boot, "sourceDiskRef") && object_of(member(boot, "initializeParams")).empty()) {
      problems.error("spec.bootDisk", "give sourceDiskRef or initializeParams");
    }
    if (find(spec, "bootDisk.sourceDiskRef") && find(spec, "bootDisk.initializeParams")) {
      problems.warn("spec.bootDisk.initializeParams", "has no effect, since sourceDiskRef names a disk that exists");
    }
    if (spec.contains("scratchDisk") && !spec.contains("bootDisk") && spec.contains("instanceTemplateRef")) {
      problems.error("spec.scratchDisk", "would replace all the template's disks; give bootDisk too");
    }
    if (const auto status = text_at(spec, "desiredStatus");
        !status.empty() && status != kRunning && status != kStopped) {
      problems.error("spec.desiredStatus", "can only be RUNNING or TERMINATED");
    }
  }

  void look(Context& context, const Search& search, Look& look) const override {
    Family::look(context, search, look);
    if (!look.is_present()) return;
    note_dns_names(context, look.sighting.resource);
    // The start of a VM that kedge has stopped must not hang on another read.
    if (!owes_start(context, look.sighting.resource)) look_for_addresses(context, look);
  }

  void to_view(const Context& context, json::object& resource) const override {
    Family::to_view(context, resource);
    view_disks(resource);
    resource["desiredStatus"] = heading_of(text_at(resource, "status"));
  }

  void to_api(const Context& context, json::object& resource) const override {
    if (!resource.contains("disks")) {
      make_disks(context, resource);
      complete_interfaces(context, resource);
    }
    for (const auto* view : {"bootDisk", "attachedDisk", "scratchDisk", "desiredStatus"}) resource.erase(view);
    resource.erase(kFreeAddresses);
    if (auto* account = object_in(resource, "serviceAccount")) account->emplace("email", "default");
    Family::to_api(context, resource);
    sort_metadata(resource);
  }

  void prepare(const Context& context, const json::object* live, json::object& desired,
               Ownership& ownership) const override {
    auto* spec = object_in(desired, "spec");
    if (!spec) return;
    const auto zone = text_at(*spec, "zone");
    spell_out(context, zone.substr(0, zone.rfind('-')), *spec, ownership);
    if (auto* boot = object_in(*spec, "bootDisk")) {
      // A cluster's dump has both, and the API takes only one.
      if (boot->contains("sourceDiskRef")) boot->erase("initializeParams");
      if (auto* parameters = object_in(*boot, "initializeParams")) spell_out_image(*parameters);
    }
    if (!live) return;
    follow_live(*live, *spec);
    follow_access(context, *live, *spec, ownership);
    const auto nics = items_in(*spec, "networkInterface");
    for_interface_lists(nics.size(), [&](std::size_t i, const char* name, const std::string& path) {
      if (!ownership.keep_on_remove && ownership.owned.contains(path)) nics[i]->emplace(name, json::array());
    });
  }

  void judge(const Context& context, const json::object* live, Diff& diff) const override {
    const auto& nics = array_of(find(context.desired, "spec.networkInterface"));
    for_interface_lists(nics.size(), [&](std::size_t i, const char* name, const std::string& path) {
      if (member(&nics[i], name)) diff.owned.insert(path);
    });
    own_dns_names(context, live, diff);
    if (!live) return;
    itemise_interfaces(context, *live, diff);
    const bool is_ours_to_start = owes_start(context, *live);
    if (is_ours_to_start) {
      std::erase_if(diff.differences, [](const auto& other) { return other.change.path() == "spec.desiredStatus"; });
    }
    const bool is_down = text_at(*live, "status") == kStopped && !is_ours_to_start;
    for (auto& difference : diff.differences) {
      auto& change = difference.change;
      if (is_down) {
        change.set_harm(pb::Risk::NO_HARM);
      } else if (attached_disk_at(*live, change.path()) ||
                 (change.path() == "spec.desiredStatus" && must_stay_stopped(context))) {
        change.set_harm(pb::Risk::DOWNTIME);
      }
    }
  }

  Writes create(Context& context, const Diff& diff) const override {
    auto intents = Family::create(context, diff);
    if (intents && must_stay_stopped(context)) intents->push_back(stop_intent(context, diff.resource, {}));
    return intents;
  }

  Writes update(Context& context, const json::object& live, const Diff& diff) const override {
    auto calls = calls_for(context, live, diff);
    if (!calls) return std::unexpected(calls.error());
    const auto status = text_at(live, "status");
    if (status == kStopped && owes_start(context, live)) return while_down(context, live, std::move(*calls));
    auto intents = std::move(calls->any_time);
    if (calls->while_stopped.empty() && !calls->power) return intents;
    if (status != heading_of(status)) {
      if (!intents.empty()) return intents;
      return std::unexpected(Obstacle{reason::kUpdating, "Waiting for the VM, which is " + status, false});
    }
    const bool stays_stopped = calls->power && must_stay_stopped(context);
    const bool resumes = status == kSuspended && calls->power && !stays_stopped;
    const bool restarts = status != kStopped && !stays_stopped && !resumes;
    if (stays_stopped) intents.push_back(stop_intent(context, live, {*calls->power}));
    if (restarts) {
      if (auto obstacle = why_not_stop(context, live, *calls)) return std::unexpected(std::move(*obstacle));
      intents.push_back(stop_intent(context, live, calls->need_stop));
      intents.back().add_obliges(std::string(kStartAgain));
      for (auto& change : calls->while_stopped) change.clear_risks();
    }
    const bool starts = restarts || (calls->power && !stays_stopped);
    // A VM that is to run does not stay down for the sake of a change that fails.
    if (starts && !restarts && !calls->while_stopped.empty()) {
      calls->while_stopped.front().add_obliges(std::string(kStartAgain));
    }
    if (!resumes) std::ranges::move(calls->while_stopped, std::back_inserter(intents));
    if (starts) intents.push_back(start_intent(context, live, calls->power));
    return intents;
  }

  Intents oblige(Context& context, const json::object& live, const Diff* diff) const override {
    if (!owes_start(context, live)) context.obligations.clear();
    if (context.obligations.empty() || text_at(live, "status") != kStopped) return {};
    auto calls = diff ? calls_for(context, live, *diff) : std::unexpected(Obstacle{});
    return calls ? while_down(context, live, std::move(*calls)) : Intents{start_intent(context, live, std::nullopt)};
  }
};

}  // namespace
}  // namespace instance

const Family* instance_family(std::string_view code) {
  static const instance::InstanceFamily kInstance;
  if (code == "instance") return &kInstance;
  return code == "instance-template" ? &instance::template_family() : nullptr;
}

}  // namespace kedge
