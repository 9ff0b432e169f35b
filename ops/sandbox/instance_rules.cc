// Compute Engine's VMs and their templates.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <boost/json/serialize.hpp>

#include "ops/sandbox/document.h"
#include "ops/sandbox/rules.h"
#include "ops/sandbox/scalars.h"
#include "ops/sandbox/shared_types.h"

namespace kedge::sandbox {
namespace {

constexpr std::string_view kVmTemplateType = "compute.googleapis.com/projects/{project}/global/instanceTemplates/{id}";

std::vector<json::object*> entries(json::object& parent, std::string_view key) {
  std::vector<json::object*> objects;
  if (json::value* list = parent.if_contains(key); list != nullptr && list->is_array()) {
    for (json::value& item : list->get_array()) objects.push_back(item.if_object());
  }
  std::erase(objects, nullptr);
  return objects;
}

json::array& list_in(json::object& parent, std::string_view key) {
  json::value& list = parent[key];
  return list.is_array() ? list.get_array() : list.emplace_array();
}

json::object* entry_with(json::object& parent, std::string_view list, std::string_view key, std::string_view value) {
  const auto all = entries(parent, list);
  const auto found = std::ranges::find_if(all, [&](const auto* entry) { return text_at(*entry, key) == value; });
  return found == all.end() ? nullptr : *found;
}

std::string tail_of(std::string_view link) { return std::string(link.substr(link.rfind('/') + 1)); }

std::string name_in_link(std::string_view link) {
  return std::string(link.substr(std::min(link.find("projects/"), link.size())));
}

std::string in_zone(const Subject& vm, std::string_view collection, std::string_view name) {
  return full_link(vm, fmt::format("zones/{}/{}/{}", parameter(vm.parameters, "zone"), collection, tail_of(name)));
}

void make_link(const Subject& subject, json::object& holder, std::string_view key) {
  if (text_at(holder, key).contains('/')) holder[key] = full_link(subject, text_at(holder, key));
}

// A custom type with the CPUs and memory of a predefined one reads back as that.
std::string predefined(const std::string& type) {
  static const RE2 kCustom(R"((n2|n2d|e2)-custom-(2|4|8|16)-(\d{1,6}))");
  std::string family;
  int cpus = 0;
  int mib = 0;
  if (!RE2::FullMatch(type, kCustom, &family, &cpus, &mib)) return type;
  for (const auto& [name, each] : {std::pair{"highcpu", 1024}, {"standard", 4096}, {"highmem", 8192}}) {
    if (mib == cpus * each) return fmt::format("{}-{}-{}", family, name, cpus);
  }
  return type;
}

void complete_identity(const Subject& subject, json::object& resource, std::string_view kind) {
  resource["kind"] = kind;
  resource["selfLink"] = full_link(subject, subject.name);
  resource.emplace("id", std::to_string(stable_hash(subject.name) >> 2));
  resource.emplace("creationTimestamp", format_time(Seconds::from_ms(subject.store.moment().now_ms)));
}

// What the server adds to a VM and to a template alike.
void complete_properties(const Subject& subject, json::object& properties) {
  json::object& scheduling = object_at(properties, "scheduling");
  const bool is_spot = is_on(scheduling, "preemptible") || text_at(scheduling, "provisioningModel") == "SPOT";
  scheduling.emplace("onHostMaintenance", is_spot ? "TERMINATE" : "MIGRATE");
  scheduling.emplace("provisioningModel", "STANDARD");
  int index = 0;
  for (json::object* disk : entries(properties, "disks")) {
    for (int number = index; !disk->contains("deviceName"); ++number) {
      const std::string name = fmt::format("persistent-disk-{}", number);
      if (entry_with(properties, "disks", "deviceName", name) == nullptr) (*disk)["deviceName"] = name;
    }
    disk->emplace("interface", "SCSI");
    (*disk)["index"] = index++;
  }
  index = 0;
  for (json::object* nic : entries(properties, "networkInterfaces")) {
    (*nic)["name"] = fmt::format("nic{}", index++);
    nic->emplace("network", "global/networks/default");
    for (const char* key : {"network", "subnetwork"}) make_link(subject, *nic, key);
    for (json::object* config : entries(*nic, "accessConfigs")) {
      config->emplace("name", "external-nat");
      config->emplace("type", "ONE_TO_ONE_NAT");
      config->emplace("networkTier", "PREMIUM");
    }
    if (nic->contains("ipv6AccessConfigs")) (*nic)["ipv6AccessType"] = "EXTERNAL";
  }
}

void complete_vm_template(const Subject& subject, json::object& after) {
  complete_identity(subject, after, "compute#instanceTemplate");
  json::object& properties = object_at(after, "properties");
  complete_properties(subject, properties);
  object_at(properties, "metadata").emplace("fingerprint", token_after(subject.name));
  for (json::object* disk : entries(properties, "disks")) {
    if (disk->contains("initializeParams")) make_link(subject, object_at(*disk, "initializeParams"), "sourceImage");
  }
}

void complete_attached(const Subject& vm, json::object& disk) {
  const bool is_scratch = text_at(disk, "type") == "SCRATCH";
  if (const json::value* size = value_at(disk, "initializeParams.diskSizeGb"))
    disk.emplace("diskSizeGb", json::value(*size));
  disk.emplace("diskSizeGb", is_scratch ? "375" : "10");
  if (is_scratch) return;
  const auto index = integer_at(disk, "index");
  disk.emplace("source", fmt::format("{}{}", tail_of(vm.name), index == 0 ? "" : fmt::format("-{}", index)));
  const std::string source(text_at(disk, "source"));
  disk["source"] = source.contains('/') ? full_link(vm, source) : in_zone(vm, "disks", source);
  if (const std::string raw(text_at(disk, "diskEncryptionKey.rawKey")); !raw.empty()) {
    place_at(disk, "diskEncryptionKey.sha256") = token_after(raw);
  }
  if (const std::string key(text_at(disk, "diskEncryptionKey.kmsKeyName"));
      !key.empty() && !key.contains("Versions/")) {
    place_at(disk, "diskEncryptionKey.kmsKeyName") = key + "/cryptoKeyVersions/1";
  }
}

void complete_nic(const Subject& vm, json::object& nic, bool is_stopped) {
  const auto host = 2 + stable_hash(vm.name + std::string(text_at(nic, "name"))) % 250;
  nic.emplace("networkIP", fmt::format("10.128.0.{}", host));
  nic.emplace("stackType", "IPV4_ONLY");
  for (json::object* config : entries(nic, "accessConfigs")) {
    config->emplace("natIP", fmt::format("203.0.113.{}", host));
    // That range stands for the ephemeral addresses, which a stop takes away.
    if (is_stopped && text_at(*config, "natIP").starts_with("203.0.113.")) config->erase("natIP");
  }
  int block = 0;
  for (json::object* range : entries(nic, "aliasIpRanges")) {
    const std::string cidr(text_at(*range, "ipCidrRange"));
    if (cidr.starts_with('/')) (*range)["ipCidrRange"] = fmt::format("10.200.{}.0{}", block, cidr);
    if (!cidr.contains('/')) (*range)["ipCidrRange"] = cidr + "/32";
    ++block;
  }
  nic.erase("fingerprint");
  nic["fingerprint"] = token_after(json::serialize(nic));
}

void complete_vm(const Subject& vm, json::object& after) {
  // An update of the whole leaves alone what has calls of its own.
  if (vm.request.verb == "PUT") {
    for (const char* key : {"disks", "networkInterfaces"}) copy_at(vm.before, after, key);
  }
  complete_identity(vm, after, "compute#instance");
  complete_properties(vm, after);
  after["zone"] = full_link(vm, fmt::format("zones/{}", parameter(vm.parameters, "zone")));
  after["machineType"] = in_zone(vm, "machineTypes", predefined(tail_of(text_at(after, "machineType"))));
  after.emplace("status", "RUNNING");
  after.emplace("cpuPlatform", "Intel Broadwell");
  for (json::object* disk : entries(after, "disks")) complete_attached(vm, *disk);
  for (json::object* nic : entries(after, "networkInterfaces"))
    complete_nic(vm, *nic, text_at(after, "status") == "TERMINATED");
  for (json::object* card : entries(after, "guestAccelerators")) {
    (*card)["acceleratorType"] = in_zone(vm, "acceleratorTypes", text_at(*card, "acceleratorType"));
  }
  for (json::object* account : entries(after, "serviceAccounts")) {
    if (text_at(*account, "email") == "default") (*account)["email"] = "1-compute@developer.gserviceaccount.com";
  }
}

std::unexpected<Error> must_be_stopped(std::string_view what) {
  return invalid(fmt::format("The instance must be stopped to change {}", what));
}

Verdict check_vm(const Subject& vm, const json::object& after) {
  json::object copy = after;
  const auto disks = entries(copy, "disks");
  if (disks.empty() || !is_on(*disks.front(), "boot")) return invalid("The first disk must be a boot disk");
  if (text_at(after, "machineType").ends_with('/')) return invalid("machineType is required");
  if (is_on(after, "scheduling.preemptible") && is_on(after, "scheduling.automaticRestart")) {
    return invalid("A preemptible instance cannot restart automatically");
  }
  if (!exists(vm) || text_at(vm.before, "status") == "TERMINATED") return {};
  for (const char* path :
       {"machineType", "minCpuPlatform", "serviceAccounts", "shieldedInstanceConfig", "displayDevice",
        "advancedMachineFeatures", "scheduling.nodeAffinities", "scheduling.minNodeCpus"}) {
    if (differ_at(vm.before, after, path)) return must_be_stopped(path);
  }
  return {};
}

// A disk that is made with the VM keeps the image that its family stood for at the time.
void make_disk(const Subject& vm, const json::object& attached) {
  const std::string name = name_in_link(text_at(attached, "source"));
  if (name.empty() || !serves(vm, kDiskType)) return;
  json::object disk = {{"sizeGb", text_at(attached, "diskSizeGb")}};
  std::string image(text_at(attached, "initializeParams.sourceImage"));
  RE2::Replace(&image, "/family/(.*)", R"(/\1-v20300101)");
  if (!image.empty()) disk["sourceImage"] = full_link(vm, image);
  amend(other(vm, kDiskType, name), std::move(disk));
}

void make_disks(const Subject& vm, const json::object& after) {
  if (exists(vm) && vm.request.action != Action::kCreate) return;
  json::object made = after;
  for (const json::object* disk : entries(made, "disks")) {
    if (disk->contains("initializeParams")) make_disk(vm, *disk);
  }
}

void delete_own_disks(const Subject& vm) {
  json::object gone = vm.before;
  for (const json::object* disk : entries(gone, "disks")) {
    const std::string name = name_in_link(text_at(*disk, "source"));
    if (is_on(*disk, "autoDelete") && serves(vm, kDiskType) && vm.store.table(kDiskType).find(name) != nullptr) {
      erase(other(vm, kDiskType, name));
    }
  }
}

// The body is merged into the template's properties: its lists replace theirs.
Answer create_vm(const Subject& vm) {
  const std::string source = name_in_link(parameter(vm.request.query, "sourceInstanceTemplate"));
  if (source.empty()) return standard(vm, vm.request.body);
  const json::object* found = vm.store.table(kVmTemplateType).find(source);
  if (found == nullptr) return not_found(source);
  json::object whole = *found;
  json::object& body = object_at(whole, "properties");
  erase_at(body, "metadata.fingerprint");
  body["machineType"] =
      fmt::format("zones/{}/machineTypes/{}", parameter(vm.parameters, "zone"), text_at(body, "machineType"));
  for (json::object* disk : entries(body, "disks")) {
    disk->erase("index");
    if (!disk->contains("initializeParams")) continue;
    json::object kept;
    for (const char* key : {"diskSizeGb", "sourceImage"}) copy_at(object_at(*disk, "initializeParams"), kept, key);
    (*disk)["initializeParams"] = std::move(kept);
  }
  for (json::object* nic : entries(body, "networkInterfaces")) {
    for (const char* key : {"name", "ipv6AccessType", "networkAttachment"}) nic->erase(key);
  }
  merge_patch(body, vm.request.body);
  return standard(vm, body);
}

Answer stop_vm(const Subject& vm) {
  json::object after = vm.before;
  if (entry_with(after, "disks", "type", "SCRATCH") != nullptr && !vm.request.query.contains("discardLocalSsd")) {
    return invalid("discardLocalSsd is required for an instance with local SSDs");
  }
  after["status"] = "TERMINATED";
  return save(vm, std::move(after));
}

Answer start_vm(const Subject& vm) {
  json::object after = vm.before;
  json::object body = vm.request.body;
  if ((text_at(after, "status") == "SUSPENDED") != vm.request.path.ends_with("/resume")) {
    return invalid("Only a suspended instance is resumed, and it cannot be started");
  }
  for (const json::object* disk : entries(after, "disks")) {
    const std::string_view hash = text_at(*disk, "diskEncryptionKey.sha256");
    const auto opens = [&](const auto* key) { return token_after(text_at(*key, "diskEncryptionKey.rawKey")) == hash; };
    if (!hash.empty() && std::ranges::none_of(entries(body, "disks"), opens)) {
      return invalid(fmt::format("The disk {} needs its encryption key", tail_of(text_at(*disk, "source"))));
    }
  }
  after["status"] = "RUNNING";
  return save(vm, std::move(after));
}

// Saves the VM with the body as one more item of that list.
Answer append_to_vm(const Subject& vm, json::object after, std::string_view list) {
  json::object item = vm.request.body;
  if (const Verdict verdict = decode_at(vm, list, item); !verdict) return std::unexpected(verdict.error());
  if (!item.empty()) list_in(after, list).emplace_back(std::move(item));
  return save(vm, std::move(after));
}

Answer set_vm_account(const Subject& vm) {
  json::object after = vm.before;
  after.erase("serviceAccounts");
  return append_to_vm(vm, std::move(after), "serviceAccounts");
}

Answer attach_disk(const Subject& vm) {
  json::object after = vm.before;
  const json::object& disk = vm.request.body;
  if (entry_with(after, "disks", "source", full_link(vm, text_at(disk, "source"))) != nullptr ||
      entry_with(after, "disks", "deviceName", text_at(disk, "deviceName")) != nullptr) {
    return invalid("The instance already has that disk, or that device name");
  }
  return append_to_vm(vm, std::move(after), "disks");
}

Answer detach_disk(const Subject& vm) {
  json::object after = vm.before;
  const json::object* disk = entry_with(after, "disks", "deviceName", parameter(vm.request.query, "deviceName"));
  if (disk == nullptr) return invalid("No attached disk has that device name");
  json::array& disks = list_in(after, "disks");
  disks.erase(std::ranges::find_if(disks, [&](const json::value& item) { return item.if_object() == disk; }));
  return save(vm, std::move(after));
}

Answer change_vm_policies(const Subject& vm) {
  json::object after = vm.before;
  json::object body = vm.request.body;
  const json::array& named = list_in(body, "resourcePolicies");
  if (named.size() != 1 || !named.front().is_string()) return invalid("Give one resource policy");
  const std::string link = full_link(vm, named.front().get_string());
  json::array& policies = list_in(after, "resourcePolicies");
  auto* found = std::ranges::find_if(
      policies, [&](const json::value& item) { return item.is_string() && full_link(vm, item.get_string()) == link; });
  const bool adds = vm.request.path.contains("/add");
  if (adds == (found != policies.end())) return invalid(adds ? "It has that policy already" : "It lacks that policy");
  if (adds) {
    policies.emplace_back(link);
  } else {
    policies.erase(found);
  }
  return save(vm, std::move(after));
}

Answer change_access_config(const Subject& vm) {
  json::object after = vm.before;
  json::object body = vm.request.body;
  json::object* nic = entry_with(after, "networkInterfaces", "name", parameter(vm.request.query, "networkInterface"));
  if (nic == nullptr) return invalid("No network interface has that name");
  if (const Verdict verdict = decode_at(vm, "networkInterfaces.accessConfigs", body); !verdict) {
    return std::unexpected(verdict.error());
  }
  const bool deletes = vm.request.path.contains("/delete");
  json::object* config = entry_with(*nic, "accessConfigs", "name",
                                    deletes ? parameter(vm.request.query, "accessConfig") : text_at(body, "name"));
  if (vm.request.path.contains("/add")) {
    if (nic->contains("accessConfigs")) return invalid("An interface can have only one access config");
    list_in(*nic, "accessConfigs").emplace_back(std::move(body));
  } else if (config == nullptr) {
    return invalid("No access config has that name");
  } else if (deletes) {
    nic->erase("accessConfigs");
  } else {
    merge_patch(*config, body);
  }
  return save(vm, std::move(after));
}

Answer update_nic(const Subject& vm) {
  json::object after = vm.before;
  json::object body = vm.request.body;
  json::object* nic = entry_with(after, "networkInterfaces", "name", parameter(vm.request.query, "networkInterface"));
  if (nic == nullptr || !body.contains("fingerprint")) return invalid("Give an interface's name and its fingerprint");
  if (const Verdict verdict = decode_at(vm, "networkInterfaces", body); !verdict)
    return std::unexpected(verdict.error());
  if (differ_at(*nic, body, "fingerprint")) {
    return std::unexpected(
        Error{.code = 412, .message = "The fingerprint is out of date", .reason = "conditionNotMet", .stale = true});
  }
  if (body.contains("network") || body.contains("subnetwork") || body.contains("networkIP")) {
    if (text_at(after, "status") != "TERMINATED") return must_be_stopped("an interface's network");
    nic->erase("networkIP");
  }
  merge_patch(*nic, body);
  return save(vm, std::move(after));
}

}  // namespace

RuleBook instance_rules() {
  Rules vm;
  vm.complete = complete_vm;
  vm.check_write = check_vm;
  vm.on_write = make_disks;
  vm.check_delete = [](const Subject& subject) -> Verdict {
    if (is_on(subject.before, "deletionProtection")) return invalid("The instance is protected against deletion");
    return {};
  };
  vm.on_delete = delete_own_disks;
  vm.while_running = [](const Subject& subject, json::object& meanwhile) {
    if (subject.request.action == Action::kCreate) meanwhile["status"] = "PROVISIONING";
    if (subject.request.path.ends_with("/stop")) meanwhile["status"] = "STOPPING";
    if (subject.request.path.contains("/start")) meanwhile["status"] = "STAGING";
  };
  vm.methods = {{"create", create_vm},
                {"stop", stop_vm},
                {"start", start_vm},
                {"startWithEncryptionKey", start_vm},
                {"resume", start_vm},
                {"setServiceAccount", set_vm_account},
                {"attachDisk", attach_disk},
                {"detachDisk", detach_disk},
                {"addResourcePolicies", change_vm_policies},
                {"removeResourcePolicies", change_vm_policies},
                {"addAccessConfig", change_access_config},
                {"updateAccessConfig", change_access_config},
                {"deleteAccessConfig", change_access_config},
                {"updateNetworkInterface", update_nic}};
  Rules vm_template;
  vm_template.complete = complete_vm_template;
  return {{kVmType, vm}, {kVmTemplateType, vm_template}};
}

}  // namespace kedge::sandbox
